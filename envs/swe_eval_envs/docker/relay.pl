# Listens on a loopback port and carries every connection over standard input and output.
# A message is a connection's number, a length and that many bytes. An empty one ends the connection.
# It is Perl because every Debian image has that, before anything can be installed.
use strict;
use IO::Select;
use IO::Socket::INET;

$SIG{PIPE} = "IGNORE";
$| = 1;
my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$ARGV[0]", Listen => 128) or die "$@\n";
my (%socket, %number, %unsent, %ending);
my ($count, $input) = (0, "");

sub tell_host { print pack("N N/a*", @_) }

sub drop {
    my $socket = delete $socket{$_[0]};
    delete $number{$socket}; delete $unsent{$_[0]}; delete $ending{$_[0]};
    close $socket;
    tell_host($_[0], "");
}

tell_host(0, "");
while (1) {
    my ($readable, $writable) = IO::Select->select(
        IO::Select->new(\*STDIN, $listener, values %socket),
        IO::Select->new(map { $socket{$_} } grep { length $unsent{$_} || $ending{$_} } keys %socket));
    for my $each (@$readable) {
        if ($each == \*STDIN) {
            sysread(STDIN, $input, 1 << 20, length $input) or exit;
            while (length $input >= 8) {
                my ($id, $size) = unpack("N N", $input);
                last if length $input < 8 + $size;
                my $data = substr(substr($input, 0, 8 + $size, ""), 8);
                if ($socket{$id}) { $size ? ($unsent{$id} .= $data) : ($ending{$id} = 1) }
            }
        } elsif ($each == $listener) {
            my $client = $listener->accept or next;
            $client->blocking(0);
            ($socket{$count + 1}, $number{$client}) = ($client, $count + 1);
            $count++;
        } else {
            my $data;
            sysread($each, $data, 1 << 16) ? tell_host($number{$each}, $data) : drop($number{$each});
        }
    }
    for my $id (grep { defined } map { $number{$_} } @$writable) {
        my $sent = length $unsent{$id} ? syswrite($socket{$id}, $unsent{$id}) : undef;
        defined $sent ? substr($unsent{$id}, 0, $sent, "") : drop($id);
    }
}
