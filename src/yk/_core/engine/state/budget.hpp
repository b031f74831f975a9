// What is left of one call of the scheduling loop, or of one part of a question.
#pragma once

#include <cstddef>

#include "state/progress.hpp"

namespace yk {

// Long work spends steps too, so that the call ends sooner.
struct Budget {
    struct Exceeded {};

    void spend(size_t work) {
        if ((steps -= static_cast<ptrdiff_t>(work)) < 0 && is_strict) [[unlikely]]
            throw Exceeded();
    }
    // For work that the loop does once and remembers, or that is too light to end one of its steps.
    void spend_if_strict(size_t work) {
        if (is_strict) spend(work);
    }

    ptrdiff_t steps = 0;
    bool brief = false;      // the call must stop short of any step that might take long
    bool is_strict = false;  // a question stops at once, and its transactions undo what it has supposed
    size_t parked = 0;
    Progress::Point end = Progress::kNowhere;  // of a call that repeats another
};

}  // namespace yk
