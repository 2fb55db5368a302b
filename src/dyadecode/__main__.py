"""``python -m dyadecode``."""

from dyadecode.cli import main

if __name__ == "__main__":
    main()
