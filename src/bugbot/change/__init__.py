"""A git change as bugbot sees it: two trees, the files that differ, and the code around them."""
