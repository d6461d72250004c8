# Applies the patch "$1" in the current repository as swebench 5.0.2 does: the first tool to succeed wins.
for tool in git patch; do
  command -v $tool > /dev/null || { echo "$tool"; exit 127; }
done
git apply --verbose "$1" && exit
for attempt in "git apply --verbose --3way" "git apply --verbose --reject" "patch --batch --forward --fuzz=5 -p1 -i"; do
  git checkout --quiet -- .
  git clean --quiet -fd
  $attempt "$1" && exit
done
# A patch whose reverse applies is taken to be in place already.
git apply --check --reverse "$1" || exit 1
