//! Opening a device, and what it can do.

use super::{VulkanError, require, unsupported};
use crate::ir::{Module, Section};
use ash::vk;
use spirv::Capability;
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

    /// The first suitable device, its properties, and a queue family that draws and computes.
    fn choose(
        &self,
    ) -> Result<(vk::PhysicalDevice, vk::PhysicalDeviceProperties, u32), VulkanError> {
        let wanted = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        // SAFETY: these only query the instance and its own devices.
        let chosen = unsafe {
            self.raw.enumerate_physical_devices()?.into_iter().find_map(|physical| {
                let properties = self.raw.get_physical_device_properties(physical);
                let families = self.raw.get_physical_device_queue_family_properties(physical);
                let family = families.iter().position(|f| f.queue_flags.contains(wanted))?;
                let is_recent = properties.api_version >= vk::API_VERSION_1_3;
                is_recent.then_some((physical, properties, family as u32))
            })
        };
        chosen.ok_or(VulkanError::NoDevice)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a `Device` destroys its own handle before it drops its instance.
        unsafe { self.raw.destroy_instance(None) }
    }
}

/// The core features of a device.
#[derive(Default)]
struct Features {
    v10: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    v13: vk::PhysicalDeviceVulkan13Features<'static>,
}

impl Features {
    /// Whether a module may declare a capability.
    fn allow(&self, capability: Capability) -> bool {
        use Capability::*;
        let Features { v10, v11, v12, .. } = self;
        let feature = match capability {
            // Vulkan 1.3 requires these.
            Matrix
            | Shader
            | Sampled1D
            | Image1D
            | ImageQuery
            | DerivativeControl
            | StorageImageExtendedFormats
            | GroupNonUniform
            | DemoteToHelperInvocation
            | DotProduct
            | DotProductInputAll
            | DotProductInput4x8Bit
            | DotProductInput4x8BitPacked
            | VulkanMemoryModel
            | VulkanMemoryModelDeviceScope => vk::TRUE,
            Int8 => v12.shader_int8,
            Int16 => v10.shader_int16,
            Int64 => v10.shader_int64,
            Int64Atomics => v12.shader_buffer_int64_atomics & v12.shader_shared_int64_atomics,
            Float16 => v12.shader_float16,
            Float64 => v10.shader_float64,
            StorageBuffer8BitAccess => v12.storage_buffer8_bit_access,
            UniformAndStorageBuffer8BitAccess => v12.uniform_and_storage_buffer8_bit_access,
            StoragePushConstant8 => v12.storage_push_constant8,
            StorageBuffer16BitAccess => v11.storage_buffer16_bit_access,
            UniformAndStorageBuffer16BitAccess => v11.uniform_and_storage_buffer16_bit_access,
            StoragePushConstant16 => v11.storage_push_constant16,
            VariablePointersStorageBuffer => v11.variable_pointers_storage_buffer,
            VariablePointers => v11.variable_pointers,
            SampleRateShading | InterpolationFunction => v10.sample_rate_shading,
            ImageGatherExtended => v10.shader_image_gather_extended,
            ImageCubeArray | SampledCubeArray => v10.image_cube_array,
            MinLod => v10.shader_resource_min_lod,
            SampledImageArrayDynamicIndexing => v10.shader_sampled_image_array_dynamic_indexing,
            StorageImageArrayDynamicIndexing => v10.shader_storage_image_array_dynamic_indexing,
            StorageImageReadWithoutFormat => v10.shader_storage_image_read_without_format,
            StorageImageWriteWithoutFormat => v10.shader_storage_image_write_without_format,
            _ => vk::FALSE,
        };
        feature == vk::TRUE
    }
}

/// The first Vulkan 1.3 device that can draw and compute, with all its core features on.
pub struct Device {
    pub(super) raw: ash::Device,
    pub(super) family: u32,
    pub(super) limits: vk::PhysicalDeviceLimits,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    /// Whether a shader timed out. Nothing that it uses may be freed, or waited for, after that.
    pub(super) is_stuck: Cell<bool>,
    name: String,
    features: Features,
    instance: ManuallyDrop<Instance>,
}

impl Device {
    /// Opens the loader that `SPIRV_MORPH_VULKAN_LOADER` names, or else the system's.
    pub fn open() -> Result<Device, VulkanError> {
        let instance = Instance::open()?;
        let (physical, properties, family) = instance.choose()?;
        let name = properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into();

        let mut features = Features::default();
        let mut chain = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut features.v11)
            .push_next(&mut features.v12)
            .push_next(&mut features.v13);
        // SAFETY: the device is the instance's, and has the version that each struct needs.
        let memory = unsafe {
            instance.raw.get_physical_device_features2(physical, &mut chain);
            instance.raw.get_physical_device_memory_properties(physical)
        };
        features.v10 = chain.features;
        let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
        let queues = [queue.queue_priorities(&[1.0])];
        let info =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut chain);
        // SAFETY: the features are those that the device offers. The instance outlives the result.
        let raw = unsafe { instance.raw.create_device(physical, &info, None) }?;
        let (limits, instance) = (properties.limits, ManuallyDrop::new(instance));
        Ok(Device { raw, family, limits, memory, is_stuck: false.into(), name, features, instance })
    }

    /// The driver's name for the device.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn check_support(&self, module: &Module) -> Result<(), VulkanError> {
        if self.is_stuck.get() {
            return Err(VulkanError::TimedOut);
        }
        for declared in module.section(Section::Capabilities) {
            let capability = Capability::from_u32(declared.word(0));
            let capability = capability.ok_or_else(|| unsupported("an unknown capability"))?;
            require(
                self.features.allow(capability),
                format_args!("the capability {capability:?}"),
            )?;
        }
        require(module.entry_points().next().is_some(), "a module without an entry point")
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
