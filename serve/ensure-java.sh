#!/bin/sh
# Install Java 17 where that needs no password. Otherwise name the command that does.
set -eu

java="${JAVA_HOME:+$JAVA_HOME/bin/}java"
version=$("$java" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
[ "${version:-0}" -ge 17 ] && exit 0

if [ -n "${JAVA_HOME:-}" ]; then
    echo "TorchServe needs Java 17 or later, and JAVA_HOME ($JAVA_HOME) has none. Unset or change it." >&2
    exit 1
fi

if command -v apt-get >/dev/null; then
    install="apt-get update && apt-get install -y openjdk-17-jre-headless"
elif command -v dnf >/dev/null; then
    install="dnf install -y java-17-openjdk-headless"
else
    echo "TorchServe needs Java 17 or later. With Homebrew: brew install --cask temurin@17" >&2
    exit 1
fi

if [ "$(id -u)" -ne 0 ]; then
    echo "TorchServe needs Java 17 or later. Install it with: sudo sh -c '$install'" >&2
    exit 1
fi
sh -c "$install"
