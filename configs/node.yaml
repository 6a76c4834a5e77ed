# The node-wide daemon, which ringfeed.service reads from /etc/ringfeed/node.yaml.
#
# Every key is optional. Relative paths start at this file's folder.

# Clients name it with RINGFEED_SOCKET. A socket unit, --socket and the daemon's own RINGFEED_SOCKET take precedence.
socket: /run/ringfeed/node.sock

# Fewer than the node's CPUs, to leave some to the trainers.
workers: 24

# Memory for the decoded images, chunks and folder listings that are kept between runs.
cache: 2G

log_level: info

rings:
  # Memory for the batches in flight, over all users. A loader whose ring does not fit gets an error.
  memory: 16G
  # Batches per ring. The default follows the size of a batch and the number of workers.
  slots: 8

limits:
  # A larger image is a bad sample. This bounds the memory that one file can make a worker take.
  image_pixels: 100000000
  # Likewise for an array's chunk, once it is unpacked.
  chunk: 256M
  # These two bound the memory that one request can make the daemon take. A merge needs about 25 bytes a sample.
  samples: 100000000
  message: 1G
  # For each user. A loader takes one.
  connections: 256

access:
  # Members may load the datasets below, and nothing else. Without a group, only the daemon's user and root are served.
  groups: [users]

# Trainers ask for these by name: ringfeed.Named("imagenet-train"). The daemon's user must be able to read the files.
# Transforms are torchvision's, in snake_case.
datasets:
  imagenet-train:
    image_folder:
      root: /srv/datasets/imagenet/train
      transform:
        - random_resized_crop: {size: 224, scale: [0.08, 1.0]}
        - random_horizontal_flip

  imagenet-val:
    image_folder:
      root: /srv/datasets/imagenet/val
      transform:
        - resize: 256
        - center_crop: 224
        - to_tensor
        - normalize: {mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}

  # Single files, with one label each.
  probes:
    images:
      paths: [/srv/datasets/probes/cat.jpg, /srv/datasets/probes/dog.jpg]
      labels: [281, 207]
      # Turn each photo as its EXIF data says. image_folder takes this too.
      apply_exif_orientation: true
      transform:
        - resize: {size: [224, 224], interpolation: bicubic}
