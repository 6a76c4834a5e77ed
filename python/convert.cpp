#include "convert.hpp"

#include <boost/mp11/algorithm.hpp>
#include <nlohmann/json.hpp>
#include <utility>

#include "spec/encoding.hpp"
#include "spec/pages.hpp"
#include "spec/schema.hpp"

namespace ringfeed::python {
namespace {

spec::Json to_tree(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (std::int64_t number = 0; nb::isinstance<nb::int_>(object) && nb::try_cast(object, number)) return number;
  if (std::uint64_t number = 0; nb::isinstance<nb::int_>(object) && nb::try_cast(object, number)) return number;
  if (nb::isinstance<nb::float_>(object)) return nb::cast<double>(object);
  if (nb::isinstance<nb::str>(object)) {
    auto* bytes = PyUnicode_EncodeFSDefault(object.ptr());
    if (bytes == nullptr) throw nb::python_error();
    return to_string(nb::steal<nb::bytes>(bytes));
  }
  if (nb::isinstance<nb::bytes>(object)) {
    const auto bytes = nb::borrow<nb::bytes>(object);
    return spec::Json::binary(spec::copy_to_huge_pages({static_cast<const std::uint8_t*>(bytes.data()), bytes.size()}));
  }
  if (nb::isinstance<nb::dict>(object)) {
    auto tree = spec::Json::object();
    for (const auto [key, value] : nb::borrow<nb::dict>(object)) tree[nb::str(key).c_str()] = to_tree(value);
    return tree;
  }
  if (nb::hasattr(object, "packed")) return to_tree(object.attr("packed")());
  // As text, it gets the codec's error, which names the argument.
  if (!nb::isinstance<nb::list>(object) && !nb::isinstance<nb::tuple>(object)) return nb::repr(object).c_str();
  auto tree = spec::Json::array();
  for (const auto item : object) tree.push_back(to_tree(item));
  return tree;
}

nb::object from_tree(const spec::Json& tree) {
  if (tree.is_boolean()) return nb::bool_(tree.get<bool>());
  if (tree.is_number_unsigned()) return nb::int_(tree.get<std::uint64_t>());
  if (tree.is_number_integer()) return nb::int_(tree.get<std::int64_t>());
  if (tree.is_string()) return to_text(tree.get<std::string>());
  if (tree.is_binary()) return nb::bytes(tree.get_binary().data(), tree.get_binary().size());
  if (!tree.is_object()) return nb::none();
  nb::dict dict;
  for (const auto& item : tree.items()) dict[item.key().c_str()] = from_tree(item.value());
  return dict;
}

nb::capsule keeper(std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  return {new Owner(std::move(owner)), [](void* kept) noexcept { delete static_cast<Owner*>(kept); }};
}

nb::dlpack::dtype to_dlpack(DType dtype) {
  switch (dtype) {
    case DType::uint8:
      return nb::dtype<std::uint8_t>();
    case DType::int64:
      return nb::dtype<std::int64_t>();
    case DType::float32:
      return nb::dtype<float>();
    case DType::float64:
      return nb::dtype<double>();
    case DType::boolean:
      return nb::dtype<bool>();
    case DType::int8:
      return nb::dtype<std::int8_t>();
    case DType::int16:
      return nb::dtype<std::int16_t>();
    case DType::int32:
      return nb::dtype<std::int32_t>();
    case DType::uint16:
    case DType::bfloat16:
      return nb::dtype<std::uint16_t>();
    case DType::uint32:
      return nb::dtype<std::uint32_t>();
    case DType::uint64:
      return nb::dtype<std::uint64_t>();
    case DType::float16:
      return {static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float), 16, 1};
    case DType::complex64:
      return {static_cast<std::uint8_t>(nb::dlpack::dtype_code::Complex), 64, 1};
    case DType::complex128:
      return {static_cast<std::uint8_t>(nb::dlpack::dtype_code::Complex), 128, 1};
  }
  throw std::logic_error("unknown dtype");
}

nb::object view_of(const Field& field) {
  const std::vector<std::size_t> shape(field.shape.begin(), field.shape.end());
  nb::object array = nb::ndarray<nb::numpy>(field.data.get(), shape.size(), shape.data(), keeper(field.data), nullptr,
                                            to_dlpack(field.dtype))
                         .cast();
  if (field.dtype == DType::bfloat16) {
    // numpy has no such type, so the bits go under its name.
    nb::list members;
    members.append(nb::make_tuple("bfloat16", "u2"));
    return array.attr("view")(members);
  }
  // numpy takes it for `unsigned long long`, which torch refuses.
  return field.dtype == DType::uint64 ? array.attr("view")("uint64") : array;
}

void raise_as(const char* name, const Error& error) {
  PyErr_SetObject(nb::module_::import_("ringfeed._errors").attr(name).ptr(), to_text(error.what()).ptr());
}

}  // namespace

template <class T>
T from_python(nb::handle description) {
  return spec::from_tree<T>(to_tree(description));
}

template Dataset from_python(nb::handle);
template Sampler from_python(nb::handle);
template OnError from_python(nb::handle);
template State from_python(nb::handle);

nb::object to_python(State state) {
  // Each copy on the way through the codec would take longer than all else.
  const auto weights = std::make_shared<std::vector<std::uint8_t>>(std::exchange(state.weights, {}));
  auto described = from_tree(spec::to_tree(state));
  if (!weights->empty()) {
    described["weights"] = to_bytes({weights, reinterpret_cast<std::byte*>(weights->data())}, weights->size());
  }
  return described;
}

nb::str to_text(const std::string& bytes) {
  auto* text = PyUnicode_DecodeFSDefaultAndSize(bytes.data(), std::ssize(bytes));
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

nb::list to_texts(const std::vector<std::string>& texts) {
  nb::list list;
  for (const auto& text : texts) list.append(to_text(text));
  return list;
}

nb::object to_array(std::vector<std::int64_t> numbers) {
  const auto owner = std::make_shared<std::vector<std::int64_t>>(std::move(numbers));
  return nb::ndarray<nb::numpy, std::int64_t>(owner->data(), {owner->size()}, keeper(owner)).cast();
}

nb::object to_array(const Weights& weights) {
  return nb::ndarray<nb::numpy, const double>(weights.values.data(), {weights.values.size()}, keeper(weights.owner))
      .cast();
}

nb::object to_bytes(std::shared_ptr<std::byte> data, std::size_t size) {
  return view_of({DType::uint8, {static_cast<std::int64_t>(size)}, std::move(data)});
}

nb::list to_arrays(const std::vector<Field>& fields) {
  nb::list arrays;
  for (const auto& field : fields) {
    if (!field.channels_last) {
      arrays.append(view_of(field));
      continue;
    }
    const auto& shape = field.shape;
    const Field stored{field.dtype, {shape[0], shape[2], shape[3], shape[1]}, field.data};
    arrays.append(view_of(stored).attr("transpose")(0, 3, 1, 2));
  }
  return arrays;
}

nb::list dtype_names() {
  nb::list names;
  boost::mp11::mp_for_each<boost::describe::describe_enumerators<DType>>([&](auto one) { names.append(one.name); });
  return names;
}

void register_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const UnsupportedError& error) {
      raise_as("UnsupportedError", error);
    } catch (const ArgumentError& error) {
      raise_as("ArgumentError", error);
    } catch (const DataError& error) {
      raise_as("DataError", error);
    } catch (const RankError& error) {
      raise_as("RankError", error);
    } catch (const DaemonError& error) {
      raise_as("DaemonError", error);
    } catch (const Error& error) {
      raise_as("Error", error);
    }
  });
}

}  // namespace ringfeed::python
