//! When each case must next be checked: a binary heap in which an entry can be moved.

const ABSENT: u32 = u32::MAX;

#[derive(Debug, Default)]
pub struct Timers {
    /// The heap, in two arrays so that no padding is stored.
    times: Vec<f64>,
    slots: Vec<u32>,
    /// For each slot, its place in the heap.
    places: Vec<u32>,
}

impl Timers {
    /// The earliest time, with its slot.
    pub fn first(&self) -> Option<(f64, u32)> {
        Some((*self.times.first()?, self.slots[0]))
    }

    /// Brings into the cache what moving the timers of these slots reads first.
    pub fn fetch(&self, mut slots: Vec<u32>) {
        for slot in &mut slots {
            *slot = self.places.get(*slot as usize).copied().unwrap_or(ABSENT);
        }
        for place in slots.into_iter().map(|place| place as usize) {
            for near in [place, place / 2, place.saturating_mul(2)] {
                std::hint::black_box((
                    self.times.get(near).copied(),
                    self.slots.get(near).copied(),
                ));
            }
        }
    }

    /// Sets or moves the timer of `slot`. A time that is not finite clears it.
    #[inline]
    pub fn set(&mut self, slot: u32, time: f64) {
        let place = self.places.get(slot as usize).copied().unwrap_or(ABSENT);
        match (place, time.is_finite()) {
            (ABSENT, false) => (),
            (ABSENT, true) => {
                self.places.resize(self.places.len().max(slot as usize + 1), ABSENT);
                self.times.push(time);
                self.slots.push(slot);
                self.settle(self.times.len() - 1, time, slot);
            }
            (_, true) => self.settle(place as usize, time, slot),
            (_, false) => {
                self.places[slot as usize] = ABSENT;
                let last = self.times.pop().zip(self.slots.pop());
                if let Some((time, other)) = last.filter(|last| last.1 != slot) {
                    self.settle(place as usize, time, other);
                }
            }
        }
    }

    /// Moves the gap at `place` to where an entry of this time belongs, and fills it.
    fn settle(&mut self, mut place: usize, time: f64, slot: u32) {
        while place > 0 && self.times[(place - 1) / 2] > time {
            place = self.fill(place, (place - 1) / 2);
        }
        while let Some(&left) = self.times.get(2 * place + 1) {
            let right = self.times.get(2 * place + 2).copied().unwrap_or(f64::INFINITY);
            if left.min(right) >= time {
                break;
            }
            place = self.fill(place, 2 * place + 1 + usize::from(right < left));
        }
        (self.times[place], self.slots[place]) = (time, slot);
        self.places[slot as usize] = place as u32;
    }

    /// Fills the gap from another place, which becomes the gap.
    #[inline]
    fn fill(&mut self, gap: usize, from: usize) -> usize {
        (self.times[gap], self.slots[gap]) = (self.times[from], self.slots[from]);
        self.places[self.slots[gap] as usize] = gap as u32;
        from
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::util::random;

    #[test]
    fn the_first_timer_is_the_earliest_of_a_plain_list() {
        let (mut timers, mut list) = (Timers::default(), [f64::INFINITY; 50]);
        let mut stream = random::stream(0, 0);
        for _ in 0..5000 {
            let (slot, draw) = (stream.random_range(0..50), stream.random::<f64>());
            list[slot] = if draw < 0.4 { f64::INFINITY } else { (draw * 200.0).floor() };
            timers.set(slot as u32, list[slot]);
            let earliest = list.into_iter().fold(f64::INFINITY, f64::min);
            let found = timers.first().map(|(time, slot)| [time, list[slot as usize]]);
            assert_eq!(found.unwrap_or([f64::INFINITY; 2]), [earliest; 2]);
        }
    }
}
