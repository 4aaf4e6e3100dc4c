#!/bin/sh
# Installs, upgrades or removes the dnpwatch gateway. It runs from a checkout, which needs a package index, or from a
# folder that build_wheels.py made, which needs no network.
set -eu
umask 022

HERE=$(dirname "$(readlink -f "$0")")
PYTHON=${PYTHON:-python3}
PREFIX=/opt/dnpwatch
CONFIG=/etc/dnpwatch/dnpwatch.toml
UNIT=/etc/systemd/system/dnpwatch.service
COMMAND=/usr/local/bin/dnpwatch

usage() {
    cat <<END
usage: $0 INTERFACE...    install, and watch these interfaces
       $0                 upgrade, keeping the configuration and the data
       $0 --uninstall     remove the program, keeping the configuration and the data
       $0 --purge         remove the program, the configuration and all data
END
}

fail() {
    echo "Error: $*" >&2
    exit 1
}

check_host() {
    [ "$(id -u)" = 0 ] || fail "This needs root. Run it with sudo."
    [ -d /run/systemd/system ] || fail "systemd is not running here. Use 'pip install .' and 'dnpwatch run' instead."
}

check_python() {
    "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "$PYTHON is missing or older than 3.11. Install a newer Python and name it in PYTHON."
    case $("$PYTHON" -c 'import sys; print(sys.base_prefix)') in
    /home/* | /root/*) fail "$PYTHON lies in a home folder, which the service cannot see. Set PYTHON=/usr/bin/python3." ;;
    esac
}

check_interfaces() {
    if [ -e "$CONFIG" ]; then
        for name; do
            grep -qF "\"$name\"" "$CONFIG" ||
                fail "$CONFIG exists and does not name $name. Edit capture.interfaces there, then run this again."
        done
        return
    fi
    present=$(sed -n 's/^ *\([^ :]*\):.*/\1/p' /proc/net/dev | xargs)
    [ $# -gt 0 ] || fail "Name the interface that receives the mirror port's traffic. There are: $present."
    for name; do
        case " $present " in
        *" $name "*) ;;
        *) fail "There is no interface $name. There are: $present." ;;
        esac
    done
}

build_wheels() {
    "$PYTHON" -m venv "$RELEASE/build" || fail "Python cannot make an environment. On Debian, install python3-venv."
    echo "Fetching the libraries and compiling the packet path. This takes a few minutes."
    FOLDER=$RELEASE/build/offline
    "$RELEASE/build/bin/python" "$HERE/build_wheels.py" "$FOLDER" >/dev/null
}

# Each release has an environment of its own, so the running one is whole until the new one is.
build_release() {
    FOLDER=$HERE
    [ ! -e "$HERE/build_wheels.py" ] || build_wheels
    (cd "$FOLDER" && sha256sum --check --quiet SHA256SUMS) || fail "$FOLDER is damaged. Copy it again."
    "$PYTHON" -m venv --without-pip "$RELEASE"
    pip=$(echo "$FOLDER"/wheels/pip-*.whl)/pip  # a wheel runs as it is
    "$RELEASE/bin/python" "$pip" --isolated install --quiet --no-cache-dir --no-index \
        --root-user-action ignore --find-links "$FOLDER/wheels" --require-hashes -r "$FOLDER/requirements.txt" ||
        fail "The wheels were not installed. They must be built for this architecture and this version of Python."
    cp "$FOLDER/dnpwatch.service" "$FOLDER/sbom.cdx.json" "$RELEASE"
    rm -rf "$RELEASE/build"
}

add_user() {
    getent passwd dnpwatch >/dev/null ||
        useradd --system --user-group --home-dir /var/lib/dnpwatch --no-create-home --shell /usr/sbin/nologin dnpwatch
}

write_config() {
    install -d -m 750 -g dnpwatch "$(dirname "$CONFIG")"
    "$RELEASE/bin/python" -P - "$@" >"$RELEASE/dnpwatch.toml" <<END
import json, sys
from agent.config import TEMPLATE
print(TEMPLATE.read_text().replace('["eth1"]', json.dumps(sys.argv[1:])), end="")
END
    install -m 640 -g dnpwatch "$RELEASE/dnpwatch.toml" "$CONFIG"
}

activate() {
    ln -sfn "$1" "$PREFIX/next"
    mv -T "$PREFIX/next" "$PREFIX/current"
    ln -sf "$PREFIX/current/bin/dnpwatch" "$COMMAND"
    install -m 644 "$1/dnpwatch.service" "$UNIT"
    systemctl daemon-reload
    systemctl enable --quiet dnpwatch
    systemctl restart dnpwatch
}

install_or_upgrade() {
    check_python
    check_interfaces "$@"
    mkdir -p "$PREFIX"
    previous=$(readlink "$PREFIX/current" || true)
    RELEASE=$(mktemp -d "$PREFIX/release-XXXXXX")
    chmod 755 "$RELEASE"
    trap '[ "$(readlink "$PREFIX/current")" = "$RELEASE" ] || rm -rf "$RELEASE"' EXIT
    build_release
    add_user
    [ -e "$CONFIG" ] || write_config "$@"
    "$RELEASE/bin/dnpwatch" run --check --config "$CONFIG"
    if ! activate "$RELEASE"; then
        journalctl --unit dnpwatch --lines 15 --no-pager >&2
        [ -n "$previous" ] || fail "The service did not start. The lines above say why."
        activate "$previous"
        fail "The new release did not start, so the earlier one runs again. The lines above say why."
    fi
    find "$PREFIX" -maxdepth 1 -name 'release-*' ! -path "$RELEASE" -exec rm -rf {} +
    echo "$("$COMMAND" --version) is running. Its configuration is $CONFIG."
    [ -n "$previous" ] || cat <<END
Next:  sudo dnpwatch doctor                       checks the installation and the mirror port
       sudo dnpwatch users add NAME --role admin  makes the first login for the console
END
}

uninstall() {
    [ ! -e "$UNIT" ] || systemctl disable --quiet --now dnpwatch
    rm -rf "$PREFIX" "$UNIT" "$COMMAND"
    systemctl daemon-reload
}

purge() {
    rm -rf /etc/dnpwatch /var/lib/dnpwatch /var/log/dnpwatch
    ! getent passwd dnpwatch >/dev/null || userdel dnpwatch
}

case ${1:-} in
-h | --help) usage ;;
--uninstall)
    check_host
    uninstall
    echo "Removed dnpwatch. /etc/dnpwatch, /var/lib/dnpwatch and /var/log/dnpwatch stay; --purge removes them."
    ;;
--purge)
    check_host
    uninstall
    purge
    echo "Removed dnpwatch, its configuration and its data."
    ;;
-*)
    usage >&2
    exit 2
    ;;
*)
    check_host
    install_or_upgrade "$@"
    ;;
esac
