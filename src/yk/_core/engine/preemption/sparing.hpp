// The last look at a plan of evictions, since a later victim may have made an earlier one needless.
#pragma once

#include "preemption/cost.hpp"

namespace yk {

// `total` is the job's size. False if, with all the victims gone, the job would not start.
bool spare_needless_victims(Plan& plan, const Prices& prices, Row total, Budget& budget);

}  // namespace yk
