use std::sync::Arc;
use std::time::Duration;

use model::backend::{Event, LibraryCall};
use model::collective::{Collective, Communicator, ID_BYTES, Membership, Pattern};
use model::{Address, Result};

use super::fake::Fixture;
use crate::runtime::UserCommunicator;

struct LoneRank;

impl Communicator for LoneRank {
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn call(&self, _: Vec<Collective>) -> Arc<dyn LibraryCall> {
        Arc::new(Self)
    }

    fn watch(&self, _: Arc<dyn Event>, _: Arc<dyn Event>) {}
}

impl LibraryCall for LoneRank {
    unsafe fn run(&self, _: usize, _: &[Address]) -> Result<()> {
        Ok(())
    }
}

#[test]
fn a_group_is_queued_only_if_its_sends_to_the_own_rank_match_its_receives() {
    let cases: [(&[u64], &[u64], bool); 5] = [
        (&[8, 4], &[8, 4], true),
        (&[8, 4], &[4, 8], false),
        (&[8], &[4], false),
        (&[8], &[], false),
        (&[], &[8], false),
    ];
    for (sent, received, is_good) in cases {
        let (fake, status) = (Fixture::new(true), Arc::default());
        let membership = Membership { id: [0; ID_BYTES], rank: 0, size: 1, timeout: Duration::MAX, status };
        let communicator = UserCommunicator::new(&fake.context, &membership, Arc::new(LoneRank));
        communicator.begin_group().unwrap();
        for (pattern, sizes) in [(Pattern::Send { to: 0 }, sent), (Pattern::Receive { from: 0 }, received)] {
            for array in sizes.iter().map(|&bytes| fake.alloc(bytes)) {
                communicator.queue(pattern, &array, &array, fake.main().clone()).unwrap();
            }
        }
        let is_refused = communicator.end_group().is_err_and(|error| error.has_code("NCCL_INVALID_USAGE"));
        assert_eq!(
            (is_refused, fake.steps(0).len()),
            (!is_good, usize::from(is_good)),
            "{sent:?} {received:?}"
        );
    }
}
