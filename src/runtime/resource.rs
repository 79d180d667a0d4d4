//! A resource is anything that queued work can use, and that must therefore outlive it.
//!
//! A resource that is freed or dropped hands its backing to its manager, with the work that may still use it. The
//! manager puts device memory in the pool, and keeps anything else until that work is done.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{self, Rc};
use std::sync::{Arc, Weak};

use model::backend::Backend;
use model::{Access, Address, Result};
use rustc_hash::FxHashMap;

use super::addresses::Addresses;
use super::backing::Backing;
use super::deferred_release::DeferredReleases;
use super::devices::Device;
use super::holdings::Holdings;
use super::pool::Pool;
use super::shared_memory::SharedMemory;
use super::stream::Stream;
use super::usage::Usage;

pub type Use = (Rc<Resource>, Access);

/// The part of a context that its resources need in order to be found and released.
pub struct ResourceManager {
    pub device: Arc<Device>,
    /// The default stream comes first.
    pub streams: RefCell<Vec<Rc<Stream>>>,
    pub holdings: Holdings,
    pub pool: RefCell<Pool>,
    pub deferred: RefCell<DeferredReleases>,
    pub addresses: Addresses<Resource>,
    /// These are this thread's resources on shared memory, by that memory's number.
    pub shared: RefCell<FxHashMap<u64, rc::Weak<Resource>>>,
    ids_given: Cell<u64>,
}

impl ResourceManager {
    pub fn new(device: Arc<Device>, default_stream: Rc<Stream>) -> Rc<Self> {
        let info = device.backend.info();
        Rc::new(Self {
            streams: RefCell::new(vec![default_stream]),
            holdings: Holdings::new(info.total_memory),
            pool: RefCell::new(Pool::new(info)),
            deferred: RefCell::default(),
            addresses: Addresses::new(),
            shared: RefCell::default(),
            ids_given: Cell::new(0),
            device,
        })
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.device.backend
    }

    /// Finds the resource behind an address that JavaScript has seen, and refuses one in freed memory.
    #[inline]
    pub fn find(&self, address: Address) -> Result<Option<Rc<Resource>>> {
        self.addresses.find(address, &self.device.freed)
    }

    /// Takes what a resource held, to reuse or drop once `usage` is done.
    #[inline]
    fn retire(&self, backing: Backing, bytes: u64, usage: Usage) {
        let Holdings { device, pinned, .. } = &self.holdings;
        match backing {
            Backing::Nothing | Backing::Foreign => {}
            Backing::Shared(holding) => {
                device.set(device.get() - bytes);
                self.shared.borrow_mut().remove(&holding.0.number);
                self.deferred.borrow_mut().add(Backing::Object(Box::new(holding.0.clone())), usage);
            }
            Backing::Device(memory) => {
                device.set(device.get() - bytes);
                self.pool.borrow_mut().put(memory, bytes, usage);
            }
            Backing::Texture(object, bytes) => {
                device.set(device.get() - bytes);
                self.deferred.borrow_mut().add(Backing::Object(object), usage);
            }
            Backing::Pinned(..) | Backing::Object(_) => {
                if let Backing::Pinned(..) = backing {
                    pinned.set(pinned.get() - bytes);
                }
                self.deferred.borrow_mut().add(backing, usage);
            }
        }
        self.holdings.note_released();
    }
}

pub struct Resource {
    pub manager: Rc<ResourceManager>,
    /// It is unique within the context.
    pub id: u64,
    /// Both are 0 unless it is memory.
    pub address: Address,
    pub bytes: u64,
    pub usage: RefCell<Usage>,
    /// These are used whenever this is: a module's fetched globals.
    pub attached: RefCell<Vec<Use>>,
    pub exposure: Cell<Exposure>,
    /// It has the `Stream::bit` of each stream whose kernels have had the address. One of them may have stored
    /// it, so any later kernel there may use this without naming it.
    pub known_to: Cell<u64>,
    /// It is set once the memory has been shared with other threads.
    pub shared: OnceCell<Weak<SharedMemory>>,
    /// It takes this many more calls of `disown` to release the resource.
    owners: Cell<u32>,
    pub(super) backing: RefCell<Option<Backing>>,
}

/// How far JavaScript knows the address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    Hidden,
    /// It stands in a packed Buffer.
    Packed,
    /// It may be stored anywhere.
    Read,
}

impl Resource {
    #[inline]
    pub fn new(
        manager: &Rc<ResourceManager>,
        backing: Backing,
        (address, bytes): (Address, u64),
        usage: Usage,
    ) -> Rc<Self> {
        Rc::new(Self {
            manager: manager.clone(),
            id: manager.ids_given.replace(manager.ids_given.get() + 1),
            address,
            bytes,
            usage: RefCell::new(usage),
            attached: RefCell::default(),
            exposure: Cell::new(Exposure::Hidden),
            known_to: Cell::new(0),
            shared: OnceCell::new(),
            owners: Cell::new(1),
            backing: RefCell::new(Some(backing)),
        })
    }

    pub fn holding(manager: &Rc<ResourceManager>, object: impl Send + 'static) -> Rc<Self> {
        Self::new(manager, Backing::Object(Box::new(object)), (0, 0), Usage::default())
    }

    #[inline]
    pub fn is_released(&self) -> bool {
        self.backing.borrow().is_none()
    }

    /// Whether work that does not name this may use it.
    #[inline]
    pub fn has_escaped(&self) -> bool {
        self.known_to.get() != 0
    }

    pub fn is_known_to(&self, stream: &Stream) -> bool {
        self.known_to.get() & stream.bit() != 0
    }

    pub fn is_foreign(&self) -> bool {
        matches!(*self.backing.borrow(), Some(Backing::Foreign))
    }

    pub fn shared_memory(&self) -> Option<Arc<SharedMemory>> {
        self.shared.get().and_then(Weak::upgrade)
    }

    /// Lists the memory, so that work which has only its address is ordered too.
    pub fn expose(self: &Rc<Self>, exposure: Exposure) {
        if self.bytes == 0 || self.exposure.get() >= exposure {
            return;
        }
        self.exposure.set(exposure);
        self.manager.device.freed.remove_overlapping(self.address, self.address + self.bytes);
        if exposure == Exposure::Read {
            self.known_to.set(u64::MAX);
        }
        self.manager.addresses.insert((self.address, self.bytes), self, exposure == Exposure::Read);
    }

    /// Any kernel that loads pointers may be writing shared memory whose address has been read.
    #[inline]
    pub fn note_writes_through_tables(&self) {
        if self.exposure.get() == Exposure::Read && self.shared.get().is_some() {
            for stream in self.manager.streams.borrow().iter() {
                let position = stream.kernel_positions().loading_pointers;
                stream.last_shared_write.set(stream.last_shared_write.get().max(position));
            }
        }
    }

    pub fn add_owner(&self) {
        self.owners.set(self.owners.get() + 1);
    }

    #[inline]
    pub fn disown(&self) {
        if self.owners.replace(self.owners.get().saturating_sub(1)) == 1 {
            self.release();
        }
    }

    /// Gives the backing up, to be reused or dropped once all work that may use it is done.
    pub fn release(&self) {
        let Some(backing) = self.backing.take() else { return };
        let mut usage = self.usage.take();
        if self.has_escaped() {
            for stream in self.manager.streams.borrow().iter() {
                let reach = stream.kernel_positions();
                usage.assume_write(
                    stream,
                    if self.is_known_to(stream) { reach.any } else { reach.loading_pointers },
                );
            }
        }
        if self.exposure.get() != Exposure::Hidden {
            self.note_writes_through_tables();
            let lives_on = match &backing {
                Backing::Shared(holding) => Arc::strong_count(holding) > 1,
                other => matches!(other, Backing::Foreign),
            };
            self.manager.addresses.remove(self.address);
            if !lives_on {
                self.manager.device.freed.insert(self.address, self.address + self.bytes);
            }
        }
        self.manager.retire(backing, self.bytes, usage);
    }
}

/// Puts off the release of a resource whose array is freed meanwhile.
pub struct Hold(Rc<Resource>);

impl Hold {
    pub fn new(resource: &Rc<Resource>) -> Self {
        resource.add_owner();
        Self(resource.clone())
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.disown();
    }
}

impl Drop for Resource {
    fn drop(&mut self) {
        self.release();
    }
}

/// Visits each use, and those that are attached to it.
#[inline(always)]
pub fn all_uses(uses: &[Use], mut visit: impl FnMut(&Resource, Access) -> Result<()>) -> Result<()> {
    for (resource, access) in uses {
        visit(resource, *access)?;
        for (attached, access) in resource.attached.borrow().iter() {
            visit(attached, *access)?;
        }
    }
    Ok(())
}
