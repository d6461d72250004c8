"""Private indexes and the user's proxy. Every server is the test's own, on loopback."""

import io
import os
import socket
import threading
import uuid
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from projects import NEW_TESTS, tally
from suites import requiring
from swe_eval_envs.indexes.configured import basic, configured_indexes, indexes_key
from swe_eval_envs.sandbox import outbound, proxy

from swe_eval.errors import SetupError

LOGIN = basic("me", "pass@word")
INDEX = "index-0.swe-eval.invalid"


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """The home folder of a user who has configured nothing."""
    for name in os.environ:
        if name.lower().startswith(("uv_", "pip_", "npm_config_", "netrc")) or name.lower().endswith(
            "_proxy"
        ):
            monkeypatch.delenv(name)
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


@pytest.fixture
def server():
    """It serves `pages` to those who log in, as an index or as a proxy, and lists what it was `asked`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            logged_in = LOGIN in (self.headers["Authorization"], self.headers["Proxy-Authorization"])
            own.asked.append(f"{self.command} {self.path}")
            page = own.pages.get(self.path) if logged_in else None
            self.send_response(200 if page else 404 if logged_in else 401)
            self.send_header("Content-Type", "application/json" if page and page[:1] == b"{" else "text/html")
            self.send_header("Content-Length", str(len(page or b"")))
            self.end_headers()
            if self.command == "CONNECT":
                self.rfile.read(4)
            if page and self.command != "HEAD":
                self.wfile.write(page)

        do_CONNECT = do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.pages, own.asked, own.place = {}, [], f"127.0.0.1:{own.server_port}"
        threading.Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        yield own
        own.shutdown()


def through_proxy(request, then=b""):
    ours, theirs = socket.socketpair()
    threading.Thread(target=proxy.serve, args=(theirs,)).start()
    with ours:
        ours.sendall(f"{request} HTTP/1.1\r\n\r\n".encode() + then)
        return ours.makefile("rb").read().decode()


@pytest.mark.parametrize(
    ("address", "forbidden"),
    [
        *((each, True) for each in ("127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::")),
        *((each, True) for each in ("169.254.1.1", "fe80::1%eth0", "64:ff9b::a9fe:101", "fd00:ec2::254")),
        *((each, False) for each in ("198.51.100.7", "10.1.2.3", "2001:db8::1")),
    ],
)
def test_the_rule_for_addresses(address, forbidden):
    assert outbound.is_forbidden(address) == forbidden


def test_the_proxy_does_not_lead_to_a_listener_on_this_machine(server):
    for request in (f"GET http://{server.place}/", f"CONNECT {server.place}"):
        assert through_proxy(request).startswith("HTTP/1.1 403")
    assert server.asked == []


URL = "https://me:pass%40word@corp.example/simple"
PLAIN = "https://corp.example/simple"


@pytest.mark.parametrize(
    ("role", "settings"),
    [
        ("python", {"PIP_INDEX_URL": URL}),
        ("python-extra", {"UV_EXTRA_INDEX_URL": URL}),
        ("python", {"UV_DEFAULT_INDEX": f"a-b={PLAIN}", "UV_INDEX_A_B_USERNAME": "me",
                    "UV_INDEX_A_B_PASSWORD": "pass@word"}),
        ("python", {"UV_INDEX_URL": PLAIN, ".netrc": "machine corp.example login me password pass@word"}),
        ("python", {"uv/uv.toml": f'[[index]]\nurl = "{URL}"\ndefault = true'}),
        ("python-extra", {"pip/pip.conf": "\ufeff[global]\r\nfind-links = /w\r\n"
                                          f"extra_index_url =\r\n file:///s\r\n {URL}/"}),
        ("npm", {".npmrc": f'registry = "{PLAIN}"\r\n//corp.example/:_auth=${{PAIR}}', "PAIR": LOGIN[6:]}),
    ],
)  # fmt: skip
def test_an_index_is_found_where_its_tool_keeps_it(user, monkeypatch, role, settings):
    assert indexes_key() == ""
    for name, value in settings.items():
        if name.isupper():
            monkeypatch.setenv(name, value)
        else:
            (user / name).parent.mkdir(exist_ok=True)
            (user / name).write_bytes(value.encode())
    assert [(each.role, each.url, each.authorization) for each in configured_indexes()] == [
        (role, f"{PLAIN}/", LOGIN)
    ]
    assert "corp" not in str(proxy.variables())


def test_a_broken_file_is_named_and_not_quoted(user):
    (user / "pip").mkdir()
    (user / "pip/pip.conf").write_text(f"index-url = {URL}")
    with pytest.raises(SetupError, match=r"pip\.conf") as raised:
        configured_indexes()
    assert "word" not in str(raised.value)


def test_a_build_gets_packages_from_an_index_and_nothing_else(server, user):
    (user / ".npmrc").write_text(f"@corp:registry=http://me:pass%40word@{server.place}/TOKEN/npm/")
    tarball = f"http://me:word@{server.place}/TOKEN/files/a-1.tgz"
    server.pages = {
        "/TOKEN/npm/@corp%2fa": b'{"tarball": "%s"}' % tarball.encode(),
        "/TOKEN/files/a-1.tgz": b"bytes",
    }
    assert proxy.variables()["npm_config_@corp:registry"] == f"http://{INDEX}/_/_/"
    page = through_proxy(f"GET http://{INDEX}/_/_/@corp%2fa")
    assert page.endswith(f'{{"tarball": "http://{INDEX}/_/files/a-1.tgz"}}')
    assert through_proxy(f"GET http://{INDEX}/_/files/a-1.tgz").endswith("\r\n\r\nbytes")
    for path in (
        "/api/keys",
        "/_/_/-/npm/v1/tokens",
        "/_/_/%2e%2e/keys",
        "/api/keys;a.tgz",
        "/api/keys?a.tgz",
    ):
        assert through_proxy(f"GET http://{INDEX}{path}").startswith("HTTP/1.1 403")
    assert through_proxy(f"PUT http://{INDEX}/_/_/a").startswith("HTTP/1.1 403")
    assert len(server.asked) == 2


def test_the_users_proxy_carries_what_builds_ask_for(server, monkeypatch):
    resolve = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            raise socket.gaierror
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://me:pass%40word@{server.place}")
    server.pages = {"http://files.example:80/a": b"plain", "files.example:443": b"tunnelled"}
    assert through_proxy("GET http://files.example/a").endswith("plain")
    assert through_proxy("CONNECT files.example:443", b"ping") == "HTTP/1.1 200 OK\r\n\r\ntunnelled"
    assert through_proxy(f"GET http://{server.place}/").startswith("HTTP/1.1 403")
    monkeypatch.setenv("NO_PROXY", "files.example")
    assert through_proxy("GET http://files.example/a").startswith("HTTP/1.1 502")
    assert len(server.asked) == 2


def wheel_of(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as wheel:
        wheel.writestr("in_house.py", "FIVE = 5\n")
        wheel.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        wheel.writestr(
            f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{name}-1.dist-info/RECORD", "")
    return buffer.getvalue()


def test_a_task_builds_with_a_private_package_and_never_sees_the_login(evaluator, server, user, monkeypatch):
    name = f"inhouse{uuid.uuid4().hex}"
    file = f"files/{name}-1-py3-none-any.whl"
    server.pages = {
        f"/simple/{name}/": f'<a href="../../{file}">{file}</a>'.encode(),
        f"/{file}": wheel_of(name),
    }
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"file:///nowhere http://me:pass%40word@{server.place}/simple")
    tests = "import in_house\n" + NEW_TESTS.replace("== 5", "== in_house.FIVE")
    _, task = tally(user / "tally", {"pyproject.toml": requiring(name)}, tests)
    verdict = evaluator.grade(task, task.patch)
    assert verdict.resolved, verdict.detail
    environment = evaluator.bench(task)[0].environment
    assert f"{name}==1" in environment.recipe["packages"]
    told = str([environment.recipe, verdict, evaluator.store.kept(verdict.log), proxy.variables()])
    assert not any(secret in told for secret in ("pass%40word", "pass@word", LOGIN[6:], server.place))
