//! Sorting where speed is not the point. The library's sort adds 5 kB to a guest's image for each place that uses it.

/// Neither method is stable.
pub trait CompactSort<T> {
    fn compact_sort_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K);

    fn compact_sort(&mut self)
    where
        T: Ord;
}

impl<T> CompactSort<T> for [T] {
    fn compact_sort_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        heapsort(self, &|a, b| key(a) < key(b));
    }

    fn compact_sort(&mut self)
    where
        T: Ord,
    {
        heapsort(self, &T::lt);
    }
}

fn heapsort<T>(items: &mut [T], is_less: &dyn Fn(&T, &T) -> bool) {
    let len = items.len();
    // The steps from `len` on build the heap, and each of the others moves its top to the end.
    for step in (0..len + len / 2).rev() {
        let (mut parent, end) = step.checked_sub(len).map_or((0, step), |parent| (parent, len));
        if step < len {
            items.swap(0, step);
        }
        while let mut child = 2 * parent + 1
            && child < end
        {
            child += usize::from(child + 1 < end && is_less(&items[child], &items[child + 1]));
            if !is_less(&items[parent], &items[child]) {
                break;
            }
            items.swap(parent, child);
            parent = child;
        }
    }
}
