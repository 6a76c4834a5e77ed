#include "wire/memory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <boost/interprocess/mapped_region.hpp>
#include <cerrno>

#include "ringfeed/error.hpp"

namespace ringfeed::wire {
namespace {

namespace ipc = boost::interprocess;

/// What mapped_region asks of the thing that it maps.
struct Mappable {
  int fd;
  ipc::mapping_handle_t get_mapping_handle() const { return ipc::ipcdetail::mapping_handle_from_file_handle(fd); }
};

int seals(bool writable) { return F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | (writable ? 0 : F_SEAL_WRITE); }

}  // namespace

Fd create_memory(const char* label) {
  return {::memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING), "create shared memory"};
}

void seal(const Fd& memory, bool writable) {
  if (::fcntl(memory.get(), F_ADD_SEALS, seals(writable)) != 0) fail("seal shared memory");
}

Fd allocate_memory(const char* label, std::size_t bytes) {
  auto memory = create_memory(label);
  while (::fallocate(memory.get(), 0, 0, static_cast<off_t>(bytes)) != 0) {
    if (errno != EINTR) fail(fmt::format("allocate {} bytes of shared memory", bytes));
  }
  seal(memory, true);
  return memory;
}

std::size_t sealed_size(const Fd& memory, bool writable) {
  const int present = ::fcntl(memory.get(), F_GET_SEALS);
  struct stat status{};
  if (present < 0 || (present & seals(writable)) != seals(writable) || ::fstat(memory.get(), &status) != 0) {
    throw ArgumentError("a descriptor is not sealed shared memory");
  }
  // Mapping its holes would allocate them, at this process's cost.
  if (status.st_blocks * 512 < status.st_size) throw ArgumentError("shared memory has pages that were never written");
  return static_cast<std::size_t>(status.st_size);
}

std::shared_ptr<std::byte> map(const Fd& memory, std::size_t size, bool writable) {
  try {
    // Privately where it is write-sealed: kernels before 6.7 refuse a shared mapping of that.
    const auto region =
        std::make_shared<ipc::mapped_region>(Mappable{memory.get()}, writable ? ipc::read_write : ipc::read_private, 0,
                                             size, nullptr, writable ? ipc::default_map_options : MAP_POPULATE);
    return {region, static_cast<std::byte*>(region->get_address())};
  } catch (const ipc::interprocess_exception& error) {
    throw Error(fmt::format("cannot map {} bytes of shared memory: {}", size, error.what()));
  }
}

}  // namespace ringfeed::wire
