// A stand-in "cuda" device for a CPU build of PyTorch. It is no GPU, and no figure may come from it.
//
// Real:     values, autograd's device thread, most mixed-device errors, the refusal of .numpy().
// Imitated: the allocator's counters and their rounding, the check of a generator's device.
// Absent:   the driver, kernels, cuBLAS and its workspaces, cuDNN, the CUDA generator.
#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include <cstring>
#include <mutex>

using namespace at;
using std::optional;

static const Device DEVICE(kCUDA, 0);
static const c10::DispatchKeySet KEYS(c10::DispatchKey::CUDA);

// ---- Memory: the host's, counted as CUDA's allocator counts it ----

struct Counter {
  long current = 0, peak = 0;
  void add(long bytes) { peak = std::max(peak, current += bytes); }
};
static Counter requested, allocated;
static std::mutex counting;

static void count(long bytes, int sign) {
  std::lock_guard<std::mutex> lock(counting);
  requested.add(sign * bytes);
  allocated.add(sign * ((bytes + 511) / 512 * 512));
}

extern "C" long stand_in_bytes(bool rounded, bool peak) {
  const Counter& counter = rounded ? allocated : requested;
  return peak ? counter.peak : counter.current;
}

extern "C" void stand_in_reset_peaks() {
  requested.peak = requested.current;
  allocated.peak = allocated.current;
}

struct CountingAllocator : c10::Allocator {
  static constexpr size_t HEADER = 64;  // holds the block's size, and keeps the data aligned

  static void release(void* data) {
    if (!data) return;
    char* block = static_cast<char*>(data) - HEADER;
    count(*reinterpret_cast<long*>(block), -1);
    free(block);
  }

  DataPtr allocate(size_t bytes) override {
    if (!bytes) return {nullptr, nullptr, release, DEVICE};
    char* block = static_cast<char*>(aligned_alloc(HEADER, (bytes / HEADER + 2) * HEADER));
    *reinterpret_cast<long*>(block) = bytes;
    count(bytes, +1);
    return {block + HEADER, block + HEADER, release, DEVICE};
  }

  DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, size_t bytes) const override { memcpy(to, from, bytes); }
};
static CountingAllocator allocator;
REGISTER_ALLOCATOR(kCUDA, &allocator)

// ---- One device with one stream, on which all work is already done ----

struct OneDeviceGuard : c10::impl::DeviceGuardImplInterface {
  DeviceType type() const override { return kCUDA; }
  Device exchangeDevice(Device) const override { return DEVICE; }
  Device getDevice() const override { return DEVICE; }
  void setDevice(Device) const override {}
  void uncheckedSetDevice(Device) const noexcept override {}
  DeviceIndex deviceCount() const noexcept override { return 1; }
  c10::Stream getStream(Device) const override { return c10::Stream(c10::Stream::DEFAULT, DEVICE); }
  c10::Stream getDefaultStream(Device device) const override { return getStream(device); }
  c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
  void record(void**, const c10::Stream&, const DeviceIndex, const c10::EventFlag) const override {}
  void block(void*, const c10::Stream&) const override {}
  bool queryEvent(void*) const override { return true; }
  bool queryStream(const c10::Stream&) const override { return true; }
  void synchronizeStream(const c10::Stream&) const override {}
};
C10_REGISTER_GUARD_IMPL(CUDA, OneDeviceGuard);

namespace at {
struct CUDAHooks : CUDAHooksInterface {
  CUDAHooks(CUDAHooksArgs) {}
  void init() const override {}
  bool hasCUDA() const override { return true; }
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(DeviceIndex) const override { return true; }
  DeviceIndex deviceCount() const override { return 1; }
  DeviceIndex getCurrentDevice() const override { return 0; }
};
REGISTER_CUDA_HOOKS(CUDAHooks);
}  // namespace at

// ---- The few operators that make, view and copy tensors ----

// The same memory, seen as a CPU tensor.
static Tensor on_host(const Tensor& tensor) {
  return from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), TensorOptions(tensor.scalar_type()));
}

static Tensor make_empty(IntArrayRef sizes, optional<ScalarType> dtype, optional<Layout>, optional<Device>,
                         optional<bool>, optional<MemoryFormat> format) {
  return at::detail::empty_generic(sizes, &::allocator, KEYS, c10::dtype_or_default(dtype), format);
}

static Tensor make_strided(IntArrayRef sizes, IntArrayRef strides, optional<ScalarType> dtype,
                           optional<Layout>, optional<Device>, optional<bool>) {
  return at::detail::empty_strided_generic(sizes, strides, &::allocator, KEYS, c10::dtype_or_default(dtype));
}

static const Tensor& resize_to(const Tensor& tensor, IntArrayRef sizes, optional<MemoryFormat>) {
  if (tensor.sizes() == sizes) return tensor;
  tensor.unsafeGetTensorImpl()->set_sizes_contiguous(sizes);
  size_t needed = (tensor.numel() + tensor.storage_offset()) * tensor.itemsize();
  auto* storage = tensor.storage().unsafeGetStorageImpl();
  if (needed > storage->nbytes()) {
    DataPtr larger = ::allocator.allocate(needed);
    if (storage->nbytes()) memcpy(larger.get(), storage->data(), storage->nbytes());
    storage->set_data_ptr_noswap(std::move(larger));
    storage->set_nbytes(needed);
  }
  return tensor;
}

static Tensor& copy_into(Tensor& to, const Tensor& from, bool) {
  if (!to.numel()) return to;
  c10::impl::ExcludeDispatchKeyGuard unrecorded(c10::autograd_dispatch_keyset_with_ADInplaceOrView);
  if (from._is_zerotensor()) {
    on_host(to).zero_();
  } else {
    on_host(to).copy_(on_host(from));
  }
  return to;
}

static Tensor copy_from(const Tensor& from, const Tensor& to, bool) {
  Tensor target = to;
  return copy_into(target, from, false);
}

static Tensor resize_and_copy_from(const Tensor& from, const Tensor& to) {
  to.is_cpu() ? to.resize_(from.sizes()) : resize_to(to, from.sizes(), {});
  return copy_from(from, to, false);
}

static Scalar item_of(const Tensor& tensor) { return on_host(tensor).item(); }

static Tensor strided_view(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides,
                           optional<int64_t> offset) {
  return native::as_strided_tensorimpl(tensor, sizes, strides, offset);
}

static Tensor& point_at(Tensor& tensor, Storage storage, int64_t offset, IntArrayRef sizes,
                        IntArrayRef strides) {
  auto* impl = tensor.unsafeGetTensorImpl();
  impl->set_storage_keep_dtype(storage);
  impl->set_storage_offset(offset);
  strides.size() == sizes.size() ? impl->set_sizes_and_strides(sizes, strides) : impl->set_sizes_contiguous(sizes);
  return tensor;
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
  library.impl("empty.memory_format", make_empty);
  library.impl("empty_strided", make_strided);
  library.impl("resize_", resize_to);
  library.impl("copy_", copy_into);
  library.impl("_copy_from", copy_from);
  library.impl("_copy_from_and_resize", resize_and_copy_from);
  library.impl("_local_scalar_dense", item_of);
  library.impl("as_strided", strided_view);
  library.impl("view", native::view);
  library.impl("_reshape_alias", native::_reshape_alias);
  library.impl("unfold", native::unfold);
  library.impl("set_.source_Storage_storage_offset", point_at);
  library.impl("set_.source_Storage", static_cast<Tensor& (*)(Tensor&, Storage)>(native::set_));
  library.impl("set_.source_Tensor", native::set_tensor_);
}

// ---- Every other operator: refuse what CUDA refuses, then use the CPU's kernel ----

static void check_then_run_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::string& name = op.schema().name();
  bool takes_cpu_indices = name.starts_with("aten::index") || name == "aten::_index_put_impl_";
  auto check = [&](const Tensor& tensor) {
    TORCH_CHECK(!tensor.defined() || !tensor.is_cpu() || tensor.dim() == 0 || takes_cpu_indices,
                "Expected all tensors to be on the same device, but found at least two devices, "
                "cuda:0 and cpu! (", name, ")");
  };
  for (const auto& argument : torch::jit::last(*stack, op.schema().arguments().size())) {
    TORCH_CHECK(!argument.isGenerator(), "Expected a 'cuda' device type for generator but found 'cpu'");
    if (argument.isTensor()) check(argument.toTensor());
    if (argument.isTensorList()) std::ranges::for_each(argument.toTensorVector(), check);
  }
  native::cpu_fallback(op, stack, true);
}

TORCH_LIBRARY_IMPL(_, CUDA, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&check_then_run_on_cpu>());
}
