//! What a device can do, and whether that is enough for a module.

use super::{VulkanError, require, unsupported};
use crate::{
    interp::Interface,
    ir::{EntryPoint, Module, Section},
};
use ash::vk;
use spirv::{Capability, ExecutionMode, ExecutionModel};
use std::ffi::CStr;

/// The SPIR-V extensions that Vulkan 1.3 takes with no device extension.
const CORE_EXTENSIONS: [&str; 17] = [
    "SPV_EXT_demote_to_helper_invocation",
    "SPV_EXT_descriptor_indexing",
    "SPV_EXT_shader_viewport_index_layer",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_device_group",
    "SPV_KHR_float_controls",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_multiview",
    "SPV_KHR_no_integer_wrap_decoration",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_shader_draw_parameters",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_terminate_invocation",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_vulkan_memory_model",
];

/// The SPIR-V extensions that need a device extension, and no feature of it.
pub const DEVICE_EXTENSIONS: [(&str, &CStr); 3] = [
    ("SPV_GOOGLE_decorate_string", ash::google::decorate_string::NAME),
    ("SPV_GOOGLE_hlsl_functionality1", ash::google::hlsl_functionality1::NAME),
    ("SPV_GOOGLE_user_type", ash::google::user_type::NAME),
];

/// The core features and properties of a device, and the extensions that are enabled.
#[derive(Default)]
pub struct Support {
    pub v10: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub v13: vk::PhysicalDeviceVulkan13Features<'static>,
    pub subgroups: vk::PhysicalDeviceSubgroupProperties<'static>,
    pub floats: vk::PhysicalDeviceFloatControlsProperties<'static>,
    /// Those of [`DEVICE_EXTENSIONS`] that it has.
    pub extensions: Vec<(&'static str, &'static CStr)>,
}

impl Support {
    /// Fails unless the device takes the module's capabilities and extensions.
    pub fn check_module(&self, module: &Module) -> Result<(), VulkanError> {
        for declared in module.section(Section::Capabilities) {
            let capability = Capability::from_u32(declared.word(0));
            let capability = capability.ok_or_else(|| unsupported("an unknown capability"))?;
            require(self.allows(capability), format_args!("the capability {capability:?}"))?;
        }
        for declared in module.section(Section::Extensions) {
            let name = String::from_utf8_lossy(&declared.string_at(0)).into_owned();
            let mut known =
                CORE_EXTENSIONS.iter().chain(self.extensions.iter().map(|(name, _)| name));
            require(known.any(|known| *known == name), format_args!("the extension {name}"))?;
        }
        require(module.entry_points().next().is_some(), "a module without an entry point")
    }

    /// Fails unless the device can do in an entry point's stage what its module does.
    pub fn check_entry(
        &self,
        entry: EntryPoint<'_>,
        interface: &Interface,
        stage: vk::ShaderStageFlags,
    ) -> Result<(), VulkanError> {
        let (module, model) = (entry.inst().module(), entry.model());
        let stores = interface.buffers.iter().any(|it| it.is_writable)
            || interface.images.iter().any(|it| it.is_storage);
        let can_store = match model {
            Some(ExecutionModel::Vertex) => self.v10.vertex_pipeline_stores_and_atomics,
            Some(ExecutionModel::Fragment) => self.v10.fragment_stores_and_atomics,
            _ => vk::TRUE,
        };
        require(!stores || can_store == vk::TRUE, "stores in this stage")?;
        let has_subgroups = self.subgroups.supported_stages.contains(stage)
            && (model != Some(ExecutionModel::Vertex)
                || !module.has_capability(Capability::GroupNonUniformQuad)
                || self.subgroups.quad_operations_in_all_stages == vk::TRUE);
        require(
            has_subgroups || !module.has_capability(Capability::GroupNonUniform),
            "subgroups in this stage",
        )?;
        let modes = module.section(Section::ExecutionModes);
        let preserving =
            modes.filter(|mode| mode.word(1) == ExecutionMode::SignedZeroInfNanPreserve as u32);
        preserving.map(|mode| mode.word(2)).try_for_each(|width| {
            require(
                self.preserves_specials(width),
                format_args!("SignedZeroInfNanPreserve for {width} bits"),
            )
        })
    }

    /// Whether it can preserve the special values of floats of a width.
    fn preserves_specials(&self, width: u32) -> bool {
        vk::TRUE
            == match width {
                16 => self.floats.shader_signed_zero_inf_nan_preserve_float16,
                32 => self.floats.shader_signed_zero_inf_nan_preserve_float32,
                _ => self.floats.shader_signed_zero_inf_nan_preserve_float64,
            }
    }

    /// Whether a module may declare a capability.
    fn allows(&self, capability: Capability) -> bool {
        use {Capability::*, vk::SubgroupFeatureFlags as Subgroup};
        let Support { v10, v11, v12, .. } = self;
        let subgroups = |flag| self.subgroups.supported_operations.contains(flag).into();
        let feature = match capability {
            // Vulkan 1.3 requires these.
            Matrix
            | Shader
            | Sampled1D
            | Image1D
            | SampledBuffer
            | ImageBuffer
            | ImageQuery
            | DerivativeControl
            | StorageImageExtendedFormats
            | GroupNonUniform
            | DemoteToHelperInvocation
            | DeviceGroup
            | DotProduct
            | DotProductInputAll
            | DotProductInput4x8Bit
            | DotProductInput4x8BitPacked
            | MultiView
            | ShaderNonUniform
            | VulkanMemoryModel
            | VulkanMemoryModelDeviceScope => vk::TRUE,
            SignedZeroInfNanPreserve => self.floats.shader_signed_zero_inf_nan_preserve_float32,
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
            UniformBufferArrayDynamicIndexing => v10.shader_uniform_buffer_array_dynamic_indexing,
            StorageBufferArrayDynamicIndexing => v10.shader_storage_buffer_array_dynamic_indexing,
            RuntimeDescriptorArray => v12.runtime_descriptor_array,
            UniformBufferArrayNonUniformIndexing => {
                v12.shader_uniform_buffer_array_non_uniform_indexing
            }
            StorageBufferArrayNonUniformIndexing => {
                v12.shader_storage_buffer_array_non_uniform_indexing
            }
            SampledImageArrayNonUniformIndexing => {
                v12.shader_sampled_image_array_non_uniform_indexing
            }
            StorageImageArrayNonUniformIndexing => {
                v12.shader_storage_image_array_non_uniform_indexing
            }
            ClipDistance => v10.shader_clip_distance,
            CullDistance => v10.shader_cull_distance,
            Geometry => v10.geometry_shader,
            DrawParameters => v11.shader_draw_parameters,
            GroupNonUniformVote => subgroups(Subgroup::VOTE),
            GroupNonUniformArithmetic => subgroups(Subgroup::ARITHMETIC),
            GroupNonUniformBallot => subgroups(Subgroup::BALLOT),
            GroupNonUniformShuffle => subgroups(Subgroup::SHUFFLE),
            GroupNonUniformShuffleRelative => subgroups(Subgroup::SHUFFLE_RELATIVE),
            GroupNonUniformClustered => subgroups(Subgroup::CLUSTERED),
            GroupNonUniformQuad => subgroups(Subgroup::QUAD),
            _ => vk::FALSE,
        };
        feature == vk::TRUE
    }
}
