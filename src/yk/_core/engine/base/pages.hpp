// Memory for the large tables. Asks are visited far apart, so on small pages much of the time goes on page faults and
// address translation; large blocks ask for huge pages.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>
#include <string>
#include <vector>

namespace yk {

inline constexpr size_t kHugePage = 2 << 20, kCacheLine = 64;

// From here on, clearing a whole huge page takes less time than faulting in the small ones.
inline constexpr size_t kLargeBlock = kHugePage / 4;

// How much a block of this size has room for.
inline size_t whole_pages(size_t bytes) {
    return bytes < kLargeBlock ? bytes : (bytes + kHugePage - 1) / kHugePage * kHugePage;
}

inline void* allocate_pages(size_t bytes) {
    if (bytes < kLargeBlock) return ::operator new(bytes);
    void* block = std::aligned_alloc(kHugePage, whole_pages(bytes));
    if (!block) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(block, whole_pages(bytes), MADV_HUGEPAGE);  // only advice: a refusal changes nothing
#endif
    return block;
}

inline void free_pages(void* block, size_t bytes) { bytes < kLargeBlock ? ::operator delete(block) : std::free(block); }

template <class T>
struct PageAllocator {
    using value_type = T;

    PageAllocator() = default;
    template <class U>
    PageAllocator(const PageAllocator<U>&) {}

    T* allocate(size_t count) { return static_cast<T*>(allocate_pages(count * sizeof(T))); }
    void deallocate(T* block, size_t count) { free_pages(block, count * sizeof(T)); }
    bool operator==(const PageAllocator&) const = default;
};

template <class T>
using LargeVector = std::vector<T, PageAllocator<T>>;

template <size_t Bytes = 1>
inline void prefetch(const void* start) {
    for (size_t offset = 0; offset < Bytes; offset += kCacheLine)
        __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(start) + offset));
    asm volatile("");  // or GCC takes a function that only prefetches for one that does nothing, and drops the call
}

}  // namespace yk
