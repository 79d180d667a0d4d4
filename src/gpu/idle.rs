//! Makes the calls that need an idle device, such as loads and unloads, without blocking inside the driver.

use std::sync::Arc;
use std::time::{Duration, Instant};

use model::backend::Event;

use super::device::Gpu;
use super::exit;
use super::submission::Sender;

/// A running kernel may be waiting for one that a pause holds back. So a pause that has lasted this long lets
/// kernels through for a moment, and then lasts twice as long.
const FIRST_LAPSE_AFTER: Duration = Duration::from_secs(2);
const LAPSE: Duration = Duration::from_millis(10);

impl Gpu {
    /// Makes driver calls that would wait for all running kernels, once there are none. It waits for a lull,
    /// and while `is_urgent` says so it makes one.
    pub fn when_idle<T>(
        &'static self,
        is_urgent: impl Fn() -> bool,
        calls: impl FnOnce(&mut Sender) -> T,
    ) -> T {
        let (start, mut pause, mut next_lapse) = (Instant::now(), None, FIRST_LAPSE_AFTER);
        loop {
            pause = is_urgent().then(|| pause.unwrap_or_else(|| self.activity.pause_kernels()));
            let (mut sender, running) = (self.ring.lock(), exit::hold_off());
            if self.activity.is_idle() {
                let _current = self.context.enter();
                return calls(&mut sender);
            }
            drop((sender, running));
            if pause.is_some() && start.elapsed() > next_lapse {
                let _lapse = self.activity.lapse();
                std::thread::sleep(LAPSE);
                next_lapse = 2 * start.elapsed();
            }
            std::thread::sleep(
                (start.elapsed() / 8).clamp(Duration::from_micros(20), Duration::from_millis(2)),
            );
        }
    }

    /// Runs `release` once the device is idle. The event is done after that.
    pub fn release_later(
        &'static self,
        bytes: u64,
        release: impl FnOnce(&mut Sender) + Send + 'static,
    ) -> Arc<dyn Event> {
        let start_thread = || {
            let builder = std::thread::Builder::new().name("cuda-release".into());
            builder.spawn(|| self.serve_releases()).is_ok()
        };
        self.releases.add(bytes, Box::new(release), start_thread)
    }

    /// Call it after taking a spare stream. No kernel is held back for this, and nothing waits for it.
    pub fn restock_streams(&'static self) {
        if self.spare_streams.needs_order() {
            let restock = || self.when_idle(|| false, |_| self.spare_streams.restock());
            let builder = std::thread::Builder::new().name("cuda-restock".into());
            builder.spawn(restock).expect("a thread can be started");
        }
    }

    fn serve_releases(&'static self) {
        loop {
            self.when_idle(|| self.releases.is_urgent(), |sender| self.releases.run_all(sender));
            if self.releases.stop_if_drained() {
                return;
            }
        }
    }
}
