# One user's daemon:  ringfeed serve --config workstation.yaml
#
# Every key is optional. Sizes are written as 512M, 1.5 GiB or 8GB.

# Decoder threads, shared by all loaders. The default is one per CPU that the daemon may use.
# workers: 8

# Memory for the decoded images, chunks and folder listings that are kept between runs.
# The default is a tenth of the usable memory.
cache: 256M

# debug, info, warning or error.
log_level: info

rings:
  # Memory for the batches in flight, over all loaders and ranks. The default is a quarter of the usable memory.
  memory: 4G
  # Keep rings out of swap, where `ulimit -l` allows it.
  lock: true
