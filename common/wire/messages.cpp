#include "wire/messages.hpp"

#include "spec/codec.hpp"
#include "spec/schema.hpp"

namespace ringfeed::wire {

BOOST_DESCRIBE_ENUM(FailureKind, daemon, argument, unsupported, data, rank)
BOOST_DESCRIBE_STRUCT(Failure, (), (kind, message))
BOOST_DESCRIBE_STRUCT(Done, (), ())
BOOST_DESCRIBE_STRUCT(Working, (), ())
BOOST_DESCRIBE_STRUCT(Closing, (), (for_good))
BOOST_DESCRIBE_STRUCT(Hello, (), ())
BOOST_DESCRIBE_STRUCT(Welcome, (), (daemon))
BOOST_DESCRIBE_STRUCT(Witness, (), (path, device, inode))
BOOST_DESCRIBE_STRUCT(List, (), (root))
BOOST_DESCRIBE_STRUCT(Listed, (), (listing))
BOOST_DESCRIBE_STRUCT(Label, (), (job, name, rank, world_size))
BOOST_DESCRIBE_STRUCT(Prepare, (),
                      (dataset, witnesses, sampler, batching, augmentation_rank, on_error, cache, stack, whole, label,
                       crash_log))
BOOST_DESCRIBE_STRUCT(Prepared, (), (dataset, fingerprint, dataset_size, classes, steps, samples))
BOOST_DESCRIBE_STRUCT(Labels, (), ())
BOOST_DESCRIBE_STRUCT(Measure, (), (units))
BOOST_DESCRIBE_STRUCT(Measured, (), (steps, samples))
BOOST_DESCRIBE_STRUCT(Piece, (), (list, units, first_step, first_position, last, keys))
BOOST_DESCRIBE_STRUCT(Weights, (), (number, table))
BOOST_DESCRIBE_STRUCT(Contribution, (), (replacement, replaced_at, reports))
BOOST_DESCRIBE_STRUCT(Borrow, (), ())
BOOST_DESCRIBE_STRUCT(Lent, (), (memory))
BOOST_DESCRIBE_STRUCT(Merge, (), (base, contribution))
BOOST_DESCRIBE_STRUCT(Merged, (), (weights, refusal))
BOOST_DESCRIBE_STRUCT(Join, (), (job, name, rank, world_size, group, after, meeting, last))
BOOST_DESCRIBE_STRUCT(Joined, (), (group))
BOOST_DESCRIBE_STRUCT(Offer, (), (meeting, rank, claims, seed, base, contribution, piece, complaint))
BOOST_DESCRIBE_STRUCT(Await, (), (meeting, patience_ms))
BOOST_DESCRIBE_STRUCT(Waiting, (), (missing, missing_count, spread, relays))
BOOST_DESCRIBE_STRUCT(Linger, (), (ranks))
BOOST_DESCRIBE_STRUCT(Met, (), (seed, merged, piece, complaint, spread, ranks_here))
BOOST_DESCRIBE_STRUCT(Leave, (), (reason))
BOOST_DESCRIBE_STRUCT(EpochKey, (), (seed, epoch, weights, piece))
BOOST_DESCRIBE_STRUCT(Substitute, (), (sample, attempt))
BOOST_DESCRIBE_STRUCT(Start, (), (key, step, prefetch_next_epoch, substitute))
BOOST_DESCRIBE_STRUCT(Started, (), (run, ring_id, ring, slots, slot_bytes))
BOOST_DESCRIBE_STRUCT(Preview, (), (key))
BOOST_DESCRIBE_STRUCT(Previewed, (), (order))
BOOST_DESCRIBE_ENUM(Bottleneck, idle, trainer, loader, ranks)
BOOST_DESCRIBE_STRUCT(LoaderStatus, (),
                      (id, pid, uid, job, name, rank, world_size, joined, dataset, dataset_size, epoch, batches,
                       ring_id, ring_slots, ring_filled, ring_bytes, ring_locked, cache_hits, cache_misses,
                       entry_point_hits, batches_taken, samples, skipped, wait_seconds, sync_seconds,
                       samples_per_second, wait_share, cache_hit_share, bottleneck))
BOOST_DESCRIBE_STRUCT(NamedStatus, (), (name))
BOOST_DESCRIBE_STRUCT(Status, (), ())
BOOST_DESCRIBE_STRUCT(DaemonStatus, (),
                      (pid, version, protocol, socket, workers, ring_bytes, ring_budget, cache_bytes, cache_budget,
                       datasets, loaders))
BOOST_DESCRIBE_STRUCT(Stop, (), ())

namespace {

using spec::Json;

/// Descriptors travel beside the body, which holds their positions.
struct DescriptorDialect {
  std::vector<Fd> fds;

  Json encode(const Fd& fd) {
    if (!fd) return {};
    fds.push_back(fd);
    return fds.size() - 1;
  }
  Json encode(const Blob& blob) { return encode(blob.fd()); }

  void decode(const Json& tree, Fd& fd) const {
    spec::expect(tree, tree.is_number_unsigned() && tree.get<std::size_t>() < fds.size(), "a descriptor");
    fd = fds[tree.get<std::size_t>()];
  }
  void decode(const Json& tree, Blob& blob) const {
    Fd fd;
    decode(tree, fd);
    blob = Blob(fd);
  }
};

}  // namespace

template <class Message>
Packet pack(const Message& message) {
  DescriptorDialect dialect;
  auto body = spec::to_bytes(spec::encode(message, dialect));
  return {std::move(body), std::move(dialect.fds)};
}

template <class Message>
Message unpack(const Packet& packet) {
  DescriptorDialect dialect{packet.fds};
  Message message;
  spec::decode(spec::from_bytes(std::as_bytes(std::span(packet.body))), message, dialect);
  return message;
}

template Packet pack(const Request&);
template Packet pack(const Reply&);
template Request unpack(const Packet&);
template Reply unpack(const Packet&);

std::string to_json(const DaemonStatus& status) {
  DescriptorDialect dialect;
  // In ASCII, since other users choose the names, and Unicode has control characters of its own.
  return spec::encode(status, dialect).dump(2, ' ', true, Json::error_handler_t::replace);
}

}  // namespace ringfeed::wire
