//! Dispatches that are given in threads, and checked against the device's limit.

use super::{ComputePipeline, raw};
use crate::Error;

impl ComputePipeline {
    /// The fewest workgroups that have at least these numbers of threads.
    pub fn workgroups(&self, threads: [u32; 3]) -> [u32; 3] {
        self.entry_point().workgroups(threads)
    }

    /// Dispatches workgroups enough for these numbers of threads. Set the pipeline first.
    ///
    /// # Panics
    ///
    /// Where [`try_dispatch`](Self::try_dispatch) gives an error.
    #[track_caller]
    pub fn dispatch(&self, pass: &mut raw::ComputePass<'_>, threads: [u32; 3]) {
        if let Err(error) = self.try_dispatch(pass, threads) {
            panic!("{error}");
        }
    }

    /// Dispatches workgroups enough for these numbers of threads, unless an axis then has more than
    /// the device allows, which is 65,535 by default. Set the pipeline first.
    pub fn try_dispatch(
        &self,
        pass: &mut raw::ComputePass<'_>,
        threads: [u32; 3],
    ) -> Result<(), Error> {
        let workgroups @ [x, y, z] = self.workgroups(threads);
        if x.max(y).max(z) > self.max_workgroups {
            return Err(Error::Dispatch(format!(
                "{threads:?} threads of `{}` are {workgroups:?} workgroups, but the device allows {} \
                 on each axis: use `dispatch_linear`, which spreads a long row over two axes",
                self.entry_point().name,
                self.max_workgroups
            )));
        }
        self.set_own_groups(pass);
        pass.dispatch_workgroups(x, y, z);
        Ok(())
    }

    /// Dispatches at least this many threads, up to about 4 billion, for a kernel whose workgroups
    /// are one row of `N` threads. Set the pipeline first.
    ///
    /// More workgroups than one axis allows are spread over two. So the kernel must take
    /// `#[spirv(num_workgroups)] groups: UVec3`, and have `id.x + id.y * groups.x * N` as its index.
    /// If it needs that built-in and does not read it, this gives an error.
    pub fn dispatch_linear(
        &self,
        pass: &mut raw::ComputePass<'_>,
        threads: usize,
    ) -> Result<(), Error> {
        let name = self.entry_point().name;
        let refuse = |reason: String| {
            Err(Error::Dispatch(format!(
                "cannot dispatch {threads} threads of `{name}`: {reason}"
            )))
        };
        let Some([size @ 1..=u32::MAX, 1, 1]) = self.entry_point().workgroup_size else {
            return refuse("its workgroups are not one row, so use `dispatch`".into());
        };
        let Some([x, y]) = grid(threads as u64, size, self.max_workgroups) else {
            return refuse("their indices would not fit in a `u32`, so split the work".into());
        };
        if y > 1 && !self.reads_num_workgroups {
            return refuse(format!(
                "they need {y} rows of workgroups, and it does not tell the rows apart. Give it \
                 `#[spirv(num_workgroups)] groups: UVec3`, and the index `id.x + id.y * groups.x * {size}`"
            ));
        }
        self.set_own_groups(pass);
        pass.dispatch_workgroups(x, y, 1);
        Ok(())
    }
}

/// The fewest rows of at most `limit` workgroups that hold the threads, and their length. There is
/// no such grid if its last thread's index is beyond a `u32`.
fn grid(threads: u64, size: u32, limit: u32) -> Option<[u32; 2]> {
    let (size, limit) = (u64::from(size), u64::from(limit.max(1)));
    let workgroups = threads.div_ceil(size);
    let rows = workgroups.div_ceil(limit).max(1);
    let length = workgroups.div_ceil(rows);
    (rows <= limit && (length * rows).saturating_mul(size) <= 1 << 32)
        .then_some([length as u32, rows as u32])
}

#[cfg(test)]
mod tests {
    use super::grid;

    #[test]
    fn a_grid_holds_every_thread_within_the_limit() {
        assert_eq!(grid(0, 64, 65_535), Some([0, 1]));
        assert_eq!(grid(65_535 * 64, 64, 65_535), Some([65_535, 1]));
        assert_eq!(grid(65_535 * 64 + 1, 64, 65_535), Some([32_768, 2]));
        assert_eq!(grid(5_000_000, 64, 65_535), Some([39_063, 2]));
        assert_eq!(grid(4_000_000_000, 64, 65_535), Some([65_514, 954]));
        assert_eq!(grid((1 << 32) + 1, 64, 65_535), None);
        assert_eq!(grid(u64::MAX, 1, 65_535), None);
    }
}
