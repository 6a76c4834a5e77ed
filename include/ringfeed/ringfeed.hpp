#pragma once

// Everything but the LibTorch adapter, which is in "ringfeed/torch.hpp".
#include "ringfeed/error.hpp"
#include "ringfeed/loader.hpp"
