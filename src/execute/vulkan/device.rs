//! Choosing a device, and opening it.

use super::{
    VulkanError,
    support::{DEVICE_EXTENSIONS, Support},
};
use ash::vk;
use std::{cell::Cell, env, mem::ManuallyDrop};

/// An instance, which keeps the loader open.
struct Instance {
    raw: ash::Instance,
    _loader: ash::Entry,
}

impl Instance {
    fn open() -> Result<Instance, VulkanError> {
        // SAFETY: the library is the system's loader, or one that the user names as such.
        let loader = unsafe {
            match env::var_os("SPIRV_MORPH_VULKAN_LOADER").filter(|path| !path.is_empty()) {
                Some(path) => ash::Entry::load_from(path),
                None => ash::Entry::load(),
            }
        };
        let loader = loader.map_err(|error| VulkanError::NoLoader(error.to_string()))?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the info is complete, and the loader outlives the instance.
        match unsafe { loader.create_instance(&info, None) } {
            Ok(raw) => Ok(Instance { raw, _loader: loader }),
            Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => Err(VulkanError::NoDevice),
            Err(error) => Err(error.into()),
        }
    }

    /// The Vulkan 1.3 devices that can draw and compute.
    fn candidates(&self) -> Result<Vec<Candidate>, VulkanError> {
        let wanted = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        // SAFETY: these only query the instance and its own devices.
        let found = unsafe {
            self.raw.enumerate_physical_devices()?.into_iter().filter_map(|physical| {
                let properties = self.raw.get_physical_device_properties(physical);
                let families = self.raw.get_physical_device_queue_family_properties(physical);
                let family = families.iter().position(|f| f.queue_flags.contains(wanted))? as u32;
                let name =
                    properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into();
                let candidate = Candidate { physical, name, limits: properties.limits, family };
                (properties.api_version >= vk::API_VERSION_1_3).then_some(candidate)
            })
        };
        Ok(found.collect())
    }
}

/// A device that will do, with its queue family.
struct Candidate {
    physical: vk::PhysicalDevice,
    name: String,
    limits: vk::PhysicalDeviceLimits,
    family: u32,
}

/// The index of the one name that a user means: by its number, or by a part of it in any case.
fn choose(names: &[&str], choice: &str) -> Result<usize, VulkanError> {
    let by_name = |index: &usize| names[*index].to_lowercase().contains(&choice.to_lowercase());
    let matches: Vec<_> = match choice.parse::<usize>() {
        Ok(number) if number < names.len() => vec![number],
        _ => (0..names.len()).filter(by_name).collect(),
    };
    if let [only] = matches[..] {
        return Ok(only);
    }
    let count = if matches.is_empty() { "no" } else { "more than one" };
    let list: String =
        names.iter().zip(0..).map(|(name, number)| format!("\n  {number}: {name}")).collect();
    Err(VulkanError::NoSuchDevice(format!(
        "--device {choice} names {count} device. There are:{list}"
    )))
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a `Device` destroys its own handle before it drops its instance.
        unsafe { self.raw.destroy_instance(None) }
    }
}

/// A Vulkan 1.3 device that can draw and compute, with all its core features on.
pub struct Device {
    pub(super) raw: ash::Device,
    pub(super) family: u32,
    pub(super) limits: vk::PhysicalDeviceLimits,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    /// Whether a shader timed out. Nothing that it uses may be freed, or waited for, after that.
    pub(super) is_stuck: Cell<bool>,
    pub(super) support: Support,
    name: String,
    instance: ManuallyDrop<Instance>,
}

impl Device {
    /// Opens the loader that `SPIRV_MORPH_VULKAN_LOADER` names, or else the system's, and the device
    /// that a user chose, or else the first.
    pub fn open(choice: Option<&str>) -> Result<Device, VulkanError> {
        let instance = Instance::open()?;
        let mut candidates = instance.candidates()?;
        if candidates.is_empty() {
            return Err(VulkanError::NoDevice);
        }
        let names: Vec<_> = candidates.iter().map(|it| it.name.as_str()).collect();
        let index = choice.map_or(Ok(0), |choice| choose(&names, choice))?;
        let Candidate { physical, name, limits, family } = candidates.swap_remove(index);

        let mut support = Support::default();
        let mut properties = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut support.subgroups)
            .push_next(&mut support.floats);
        let mut chain = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut support.v11)
            .push_next(&mut support.v12)
            .push_next(&mut support.v13);
        // SAFETY: the device is the instance's, and has the version that each struct needs.
        let (memory, offered) = unsafe {
            instance.raw.get_physical_device_properties2(physical, &mut properties);
            instance.raw.get_physical_device_features2(physical, &mut chain);
            let offered = instance.raw.enumerate_device_extension_properties(physical)?;
            (instance.raw.get_physical_device_memory_properties(physical), offered)
        };
        support.v10 = chain.features;
        let is_offered =
            |name| offered.iter().any(|it| it.extension_name_as_c_str().ok() == Some(name));
        support.extensions = DEVICE_EXTENSIONS.into_iter().filter(|it| is_offered(it.1)).collect();
        let extensions: Vec<_> = support.extensions.iter().map(|(_, name)| name.as_ptr()).collect();
        let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
        let queues = [queue.queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let info = info.enabled_extension_names(&extensions).push_next(&mut chain);
        // SAFETY: the device offers these features and extensions. The instance outlives the result.
        let raw = unsafe { instance.raw.create_device(physical, &info, None) }?;
        let instance = ManuallyDrop::new(instance);
        Ok(Device { raw, family, limits, memory, is_stuck: false.into(), support, name, instance })
    }

    /// The driver's name for the device.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        if !self.is_stuck.get() {
            // SAFETY: jobs borrow the device, so all have ended and freed what they made. The
            // instance is not used again.
            unsafe {
                self.raw.destroy_device(None);
                ManuallyDrop::drop(&mut self.instance);
            }
        }
    }
}

#[cfg(test)]
#[test]
fn a_device_is_chosen_by_number_or_by_name() {
    let names = ["Radeon RX 6600", "Radeon 780M", "llvmpipe (LLVM 20)"];
    assert_eq!(["1", "LLVM", "6600"].map(|choice| choose(&names, choice).unwrap()), [1, 2, 0]);
    let refusal = |choice| choose(&names, choice).unwrap_err().to_string();
    assert!(refusal("radeon").contains("more than one") && refusal("3").contains("2: llvmpipe"));
}
