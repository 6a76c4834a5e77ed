#include "image/jpeg_sequential.hpp"

#include <algorithm>
#include <numeric>

#include "image/jpeg_rows.hpp"
#include "image/jpeg_survey.hpp"

namespace ringfeed::image {
namespace {

HuffmanCode code_of(const JHUFF_TBL& table) {
  HuffmanCode code;
  std::copy_n(table.bits + 1, 16, code.counts.begin() + 1);
  std::copy_n(table.huffval, std::accumulate(code.counts.begin(), code.counts.end(), 0), code.symbols.begin());
  return code;
}

/// Starting makes libjpeg lay out the MCUs, check the tables and supply the standard's for those that are missing.
ScanLayout layout_of(Decompressor& library) {
  library.start();
  const jpeg_decompress_struct& info = library.info();
  ScanLayout layout{static_cast<int>(info.MCU_rows_in_scan), static_cast<int>(info.MCUs_per_row)};
  layout.interval = info.restart_interval > 0 ? static_cast<int>(info.restart_interval) : layout.rows * layout.columns;
  layout.codes.reserve(info.comps_in_scan);
  for (int index = 0; index < info.comps_in_scan; ++index) {
    const jpeg_component_info& component = *info.cur_comp_info[index];
    const HuffmanCode dc = code_of(*info.dc_huff_tbl_ptrs[component.dc_tbl_no]);
    const HuffmanCode ac = code_of(*info.ac_huff_tbl_ptrs[component.ac_tbl_no]);
    const auto same = [&](const BlockCode& code) { return code.dc.code == dc && code.ac.code == ac; };
    const int code = static_cast<int>(std::ranges::find_if(layout.codes, same) - layout.codes.begin());
    if (code == std::ssize(layout.codes)) layout.codes.emplace_back(dc, ac);
    layout.blocks.insert(layout.blocks.end(), component.MCU_blocks, {index, code});
  }
  return layout;
}

/// A lone component's MCU is one block, whatever its sampling says. libjpeg still asks for rows by the sampling.
int mcu_rows_per_request(const jpeg_decompress_struct& info) {
  return info.comps_in_scan == 1 ? info.max_v_samp_factor : 1;
}

/// The MCUs that libjpeg will ask for, to give `box` out of the columns from `left` on.
Box mcus_for(const jpeg_decompress_struct& info, Box box, int left) {
  const int width = info.comps_in_scan == 1 ? DCTSIZE : DCTSIZE * info.max_h_samp_factor;
  const int height = DCTSIZE * info.max_v_samp_factor;
  const bool looks_around = info.upsample->need_context_rows;
  const int first = std::max(box.top - (looks_around ? 1 : 0), 0) / height;
  const int last = (box.top + box.extent.height - 1 + (looks_around ? info.max_v_samp_factor : 0)) / height;
  const int top = first * mcu_rows_per_request(info);
  const int bottom = std::min((last + 1) * mcu_rows_per_request(info), static_cast<int>(info.MCU_rows_in_scan));
  return {top, left / width, {bottom - top, (static_cast<int>(info.output_width) + width - 1) / width}};
}

struct Supply {
  Box mcus;
  CoefficientRows rows;
};

/// Hands one row of MCUs to libjpeg's inverse DCT, but for blocks that only pad the image.
void transform_row(j_decompress_ptr info, Supply& supply, int row, int offset, JSAMPIMAGE planes) {
  JCOEF* first = supply.rows.next();
  const int mcu_size = info->blocks_in_MCU * block_size;
  for (jpeg_component_info* component : std::span(info->cur_comp_info, info->comps_in_scan)) {
    const auto transform = info->idct->inverse_DCT[component->component_index];
    const int across = component->MCU_width;
    const int count = std::min(supply.mcus.extent.width * across,
                               static_cast<int>(component->width_in_blocks) - supply.mcus.left * across);
    for (int y = 0; y < component->MCU_height; ++y, first += std::ptrdiff_t{across} * block_size) {
      if (row * component->MCU_height + y >= static_cast<int>(component->height_in_blocks)) continue;
      JSAMPARRAY samples = planes[component->component_index] + std::ptrdiff_t{offset + y} * DCTSIZE;
      for (int x = 0, mcu = 0; x < count; mcu += mcu_size) {
        for (int i = 0; i < across && x < count; ++i, ++x) {
          transform(info, component, &first[mcu + i * block_size], samples, x * DCTSIZE);
        }
      }
    }
  }
}

int supply_samples(j_decompress_ptr info, JSAMPIMAGE planes) {
  auto& supply = *static_cast<Supply*>(info->client_data);
  const int first = static_cast<int>(info->output_iMCU_row) * mcu_rows_per_request(*info);
  const int count = std::min(mcu_rows_per_request(*info), static_cast<int>(info->MCU_rows_in_scan) - first);
  for (int i = 0; i < count; ++i) transform_row(info, supply, first + i, i, planes);
  info->input_iMCU_row = ++info->output_iMCU_row;
  return JPEG_ROW_COMPLETED;
}

}  // namespace

bool SequentialJpeg::takes(Decompressor& library) {
  jpeg_decompress_struct& info = library.info();
  const std::size_t size = library.body().size();
  return !info.arith_code && !jpeg_has_multiple_scans(&info) && size >= min_bytes && size <= ScanBits::max_bytes;
}

SequentialJpeg::SequentialJpeg(Decompressor& library)
    : library_(library), layout_(layout_of(library)), bits_(library.body()) {}

EntryPoints SequentialJpeg::learn_entry_points() const {
  if (restarts_suffice()) return {};
  const std::size_t affordable = library_.body().size() / 100 / sizeof(EntryPoint);
  const std::int64_t count = std::min<std::int64_t>(static_cast<std::int64_t>(affordable) / layout_.rows + 1, 64);
  // Closer together on the left, where most crops begin.
  std::vector<int> columns;
  for (std::int64_t i = 0; i < count; ++i) {
    const int column = static_cast<int>(layout_.columns * i * (i + 1) / ((count + 1) * (count + 1)));
    if (i == 0 || column > columns.back()) columns.push_back(column);
  }
  return survey(layout_, bits_, layout_.rows, std::move(columns));
}

Pixels SequentialJpeg::decode(Box box, const EntryPoints* points, Scratch& scratch) {
  jpeg_decompress_struct& info = library_.info();
  const int left = library_.crop_columns(box);
  const Box mcus = mcus_for(info, box, left);
  EntryPoints own;
  if (!points && !restarts_suffice()) own = survey(layout_, bits_, mcus.top + mcus.extent.height, {mcus.left});

  Supply supply{mcus, {layout_, bits_, points ? *points : own, mcus}};
  info.client_data = &supply;
  info.coef->decompress_data = supply_samples;
  // Still called for the rows that libjpeg skips.
  info.entropy->decode_mcu = ignore_mcu;
  return library_.read(box, left, scratch);
}

}  // namespace ringfeed::image
