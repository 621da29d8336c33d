# Finds the hook that git would run without this folder. It is looked up each time, since other tools may move it.
bugbot_hooks=$(git config --type=path --get-all core.hooksPath | grep -vxF "$bugbot_folder" | tail -n 1)
bugbot_earlier=${bugbot_hooks:-$bugbot_folder/../hooks}/${0##*/}
