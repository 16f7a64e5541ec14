"""Makes one large kernel allocation: a pipe of 16 MiB has 4,096 slots of 40 bytes. Needs root."""
import fcntl
import os

fcntl.fcntl(os.pipe()[0], fcntl.F_SETPIPE_SZ, 16 << 20)
