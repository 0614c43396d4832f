# The programs of `adtool bench` and `adtool tune`, which link what a check links.
