#!/usr/bin/env bash
# Runs the given command on the current X display, quits its window with Ctrl+Q, and exits with its code.
QT_QPA_PLATFORM=xcb timeout 90 "$@" &
program=$!
timeout 60 xdotool search --sync --onlyvisible --name '^Example' windowfocus --sync %1 >/dev/null || exit 1
while kill -0 "$program" 2>/dev/null; do
    xdotool key ctrl+q
    sleep 0.3
done
wait "$program"
