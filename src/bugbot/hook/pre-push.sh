# Runs the hook that was here before, with the same input, and then bugbot.
bugbot_input=$(cat && echo .)
if [ -x "$bugbot_earlier" ]; then
    printf %s "${bugbot_input%.}" | "$bugbot_earlier" "$@" || exit
fi
case ,${SKIP:-}, in *,bugbot,*) exit 0 ;; esac

[ "$bugbot_input" != . ] || exit 0

# -E and -P keep the pushed code off the import path.
if [ -x "$bugbot_python" ]; then
    if printf %s "${bugbot_input%.}" | "$bugbot_python" -E -P -m bugbot.hook "$@" 2>/dev/null; then
        echo "bugbot: this push has an ALL_CLEAN receipt" >&2
        exit 0
    fi
    set -- "$bugbot_python" -E -P -m bugbot -C . hook run -- "$@"
elif command -v bugbot >/dev/null; then
    set -- bugbot -C . hook run -- "$@"
else
    echo "bugbot: its installation is gone; run 'bugbot hook install' again, or skip it: SKIP=bugbot git push" >&2
    exit 2
fi
printf %s "${bugbot_input%.}" | "$@"
