#!/usr/bin/env python
from reviewqueue.__main__ import main

if __name__ == "__main__":
    main()
