#include "client/cuda.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "ringfeed/error.hpp"

namespace ringfeed::client {
namespace {

using CudaContext = struct OpaqueContext*;
using CudaEvent = struct OpaqueEvent*;

constexpr int cuda_not_ready = 600;
constexpr int relaxed_capture_mode = 2;
constexpr unsigned pinned_for_all_contexts = 1;
constexpr unsigned event_without_timing = 2;

void* driver_library() {
  static void* const library = ::dlopen("libcuda.so.1", RTLD_NOW);
  return library;
}

/// A function of the driver, which returns 0 or an error's number.
template <class... Arguments>
struct Call {
  explicit Call(const char* name)
      : address(reinterpret_cast<int (*)(Arguments...)>(has_cuda() ? ::dlsym(driver_library(), name) : nullptr)) {}
  int operator()(Arguments... arguments) const { return address != nullptr ? address(arguments...) : -1; }

  int (*address)(Arguments...);
};

struct Driver {
  Call<int, const char**> error_name{"cuGetErrorName"};
  Call<int*> count_devices{"cuDeviceGetCount"};
  Call<int*, int> get_device{"cuDeviceGet"};
  Call<int, unsigned*, int*> primary_state{"cuDevicePrimaryCtxGetState"};
  Call<CudaContext*, int> retain_primary{"cuDevicePrimaryCtxRetain"};
  Call<CudaContext*> current_context{"cuCtxGetCurrent"};
  Call<CudaContext> push_context{"cuCtxPushCurrent_v2"};
  Call<CudaContext*> pop_context{"cuCtxPopCurrent_v2"};
  Call<int*> exchange_capture_mode{"cuThreadExchangeStreamCaptureMode"};
  Call<void*, std::size_t, unsigned> register_memory{"cuMemHostRegister_v2"};
  Call<void*> unregister_memory{"cuMemHostUnregister"};
  Call<CudaEvent*, unsigned> create_event{"cuEventCreate"};
  Call<CudaContext, CudaEvent> record_context{"cuCtxRecordEvent"};
  Call<CudaEvent> query_event{"cuEventQuery"};
  Call<CudaEvent> await_event{"cuEventSynchronize"};
  Call<CudaEvent> destroy_event{"cuEventDestroy_v2"};
};

const Driver& driver() {
  static const Driver instance;
  return instance;
}

/// Makes a context current, and allows this thread the calls that would otherwise break a graph capture.
class InContext {
 public:
  explicit InContext(CudaContext context) : is_pushed_(driver().push_context(context) == 0) {
    driver().exchange_capture_mode(&mode_);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() {
    driver().exchange_capture_mode(&mode_);
    if (CudaContext popped = nullptr; is_pushed_) driver().pop_context(&popped);
  }

 private:
  bool is_pushed_;
  int mode_ = relaxed_capture_mode;
};

class CudaFence final : public Fence {
 public:
  CudaFence() = default;
  CudaFence(const CudaFence&) = delete;
  CudaFence& operator=(const CudaFence&) = delete;
  ~CudaFence() override {
    for (const auto& mark : marks_) call(driver().destroy_event, mark);
  }

  bool add(CudaContext context) {
    const InContext scope(context);
    CudaEvent event = nullptr;
    if (driver().create_event(&event, event_without_timing) != 0) return false;
    marks_.push_back({context, event});
    return driver().record_context(context, event) == 0;
  }

  /// Any other error means that the context has failed, and copies nothing more.
  bool has_passed() const override {
    return std::ranges::none_of(marks_, [](auto mark) { return call(driver().query_event, mark) == cuda_not_ready; });
  }

  void wait() const override {
    for (const auto& mark : marks_) call(driver().await_event, mark);
  }

 private:
  struct Mark {
    CudaContext context;
    CudaEvent event;
  };

  static int call(const Call<CudaEvent>& function, Mark mark) {
    const InContext scope(mark.context);
    return function(mark.event);
  }

  std::vector<Mark> marks_;
};

class Cuda final : public Gpu {
 public:
  std::shared_ptr<void> pin(std::span<std::byte> memory) override {
    const auto in_use = contexts();
    if (in_use.empty()) return {};
    if (driver().record_context.address == nullptr) throw Error("that needs a driver for CUDA 12.5 or later.");
    const InContext scope(in_use.front());
    if (const int error = driver().register_memory(memory.data(), memory.size(), pinned_for_all_contexts)) {
      const char* name = nullptr;
      throw Error(fmt::format("the driver says {}.", driver().error_name(error, &name) == 0 ? name : "nothing known"));
    }
    return {memory.data(), [context = in_use.front(), process = ::getpid()](void* address) {
              if (::getpid() != process) return;
              const InContext later(context);
              driver().unregister_memory(address);
            }};
  }

  std::shared_ptr<const Fence> fence() override {
    auto fence = std::make_shared<CudaFence>();
    return std::ranges::all_of(contexts(), [&](auto context) { return fence->add(context); }) ? fence : nullptr;
  }

 private:
  /// This thread's, then the primary contexts that are active, which are the ones that the CUDA runtime uses.
  std::vector<CudaContext> contexts() {
    std::vector<CudaContext> found;
    int devices = 0;
    if (driver().count_devices(&devices) != 0) return found;
    if (CudaContext current = nullptr; driver().current_context(&current) == 0 && current != nullptr) {
      found.push_back(current);
    }
    const std::scoped_lock lock(mutex_);
    for (int ordinal = 0; ordinal < devices; ++ordinal) {
      int device = 0;
      int is_active = 0;
      unsigned flags = 0;
      if (driver().get_device(&device, ordinal) == 0) driver().primary_state(device, &flags, &is_active);
      if (is_active == 0) continue;
      auto& primary = primaries_[device];
      if (primary == nullptr && driver().retain_primary(&primary, device) != 0) continue;
      if (found.empty() || found.front() != primary) found.push_back(primary);
    }
    return found;
  }

  std::mutex mutex_;
  std::map<int, CudaContext> primaries_;
};

}  // namespace

bool has_cuda() { return driver_library() != nullptr; }

std::shared_ptr<Gpu> open_cuda() { return std::make_shared<Cuda>(); }

}  // namespace ringfeed::client
