//! The memory that the operators of one DataFusion plan share.

use std::fmt;

use datafusion::{
    error::Result,
    execution::memory_pool::{FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation},
};

/// What an operator may always take. It is a few batches, without which it could not even spill.
const FLOOR: usize = 8 << 20;

/// Shares out fairly, but lets no operator starve. With many operators, a plain fair share gets too small to work in.
#[derive(Debug)]
pub struct Pool {
    fair: FairSpillPool,
    /// The floor of an operator that cannot spill. A merge takes over all that its sort held, whatever others hold by then.
    unspillable_floor: usize,
}

impl Pool {
    pub fn new(bytes: usize) -> Self {
        Self { fair: FairSpillPool::new(bytes), unspillable_floor: (bytes / 2).max(2 * FLOOR) }
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        self.fair.name()
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.fair.register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.fair.unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.fair.grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, shrink: usize) {
        self.fair.shrink(reservation, shrink);
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> Result<()> {
        let floor = if reservation.consumer().can_spill() { FLOOR } else { self.unspillable_floor };
        if reservation.size() > 0 && reservation.size() + additional > floor {
            return self.fair.try_grow(reservation, additional);
        }
        self.fair.grow(reservation, additional);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.fair.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.fair.memory_limit()
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fair.fmt(f)
    }
}
