#!/usr/bin/env bash
# Runs the given command on the current X display, quits its window with Ctrl+Q, and exits with its code.
QT_QPA_PLATFORM=xcb timeout 240 "$@" &
program=$!
timeout 180 xdotool search --sync --onlyvisible --name '^Start' windowfocus --sync %1 >/dev/null || exit 1
while kill -0 "$program" 2>/dev/null; do
    xdotool key ctrl+q
    timeout 1 tail --pid="$program" -s 0.05 -f /dev/null  # Until it ends. If not, the key was lost.
done
wait "$program"
