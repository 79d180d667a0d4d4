//! The part of a module that its launches need. It may still be loading.

use std::collections::HashMap;
use std::sync::Arc;

use model::{Address, Image, Result};

use super::background::Background;
use super::function::DriverFunction;

pub struct Kernels {
    /// It has each kernel's name and symbol.
    pub names: Vec<(String, String)>,
    pub loaded: Arc<Background<DriverModule>>,
}

pub struct DriverModule {
    pub functions: Vec<Result<DriverFunction>>,
    pub globals: HashMap<String, Result<(Address, u64)>>,
    /// Dropping this unloads the module.
    pub _unloader: Box<dyn Send + Sync>,
}

impl Kernels {
    pub fn new(image: &Image, loaded: Option<DriverModule>) -> Self {
        let names = image.kernels.iter().map(|kernel| (kernel.name.clone(), kernel.symbol.clone())).collect();
        Self { names, loaded: Background::new(loaded) }
    }
}
