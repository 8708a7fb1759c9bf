//! One submission, called a job elsewhere, and the objects that live as long as it does.

use super::{Device, VulkanError, unsupported};
use ash::{prelude::VkResult, vk};
use std::{cell::RefCell, time::Duration};

pub const TIME_LIMIT: Duration = Duration::from_secs(20);

/// How an object of some type is destroyed.
pub type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);

type Cleanup = Box<dyn FnOnce(&ash::Device)>;

/// A command buffer that is being recorded. Dropping it destroys all that was made for it.
pub struct Submission<'d> {
    pub device: &'d Device,
    pub commands: vk::CommandBuffer,
    cleanups: RefCell<Vec<Cleanup>>,
}

/// A buffer in coherent host memory.
#[derive(Clone, Copy)]
pub struct HostBuffer {
    pub raw: vk::Buffer,
    memory: vk::DeviceMemory,
    words: usize,
}

impl<'d> Submission<'d> {
    pub fn begin(device: &'d Device) -> Result<Submission<'d>, VulkanError> {
        let mut job = Submission {
            device,
            commands: vk::CommandBuffer::null(),
            cleanups: RefCell::default(),
        };
        let (raw, pool) = (&device.raw, vk::CommandPoolCreateInfo::default());
        // SAFETY: the family is that of the device's queue, and the buffer comes from the new pool.
        unsafe {
            let pool = raw.create_command_pool(&pool.queue_family_index(device.family), None);
            let pool = job.own(pool, ash::Device::destroy_command_pool)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
            job.commands = raw.allocate_command_buffers(&info.command_buffer_count(1))?[0];
            raw.begin_command_buffer(job.commands, &vk::CommandBufferBeginInfo::default())?;
        }
        Ok(job)
    }

    pub fn raw(&self) -> &'d ash::Device {
        &self.device.raw
    }

    /// Takes a new object into the job's care.
    ///
    /// # Safety
    ///
    /// The object is this device's, `destroy` is its destructor, and nothing else destroys it.
    pub unsafe fn own<T: Copy + 'static>(
        &self,
        made: VkResult<T>,
        destroy: Destroy<T>,
    ) -> VkResult<T> {
        let object = made?;
        // SAFETY: the caller vouches for the pair, and `drop` runs this only on an idle device.
        let cleanup = move |device: &ash::Device| unsafe { destroy(device, object, None) };
        self.cleanups.borrow_mut().push(Box::new(cleanup));
        Ok(object)
    }

    pub fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory, VulkanError> {
        let types = self.device.memory.memory_types_as_slice().iter().zip(0..);
        let mut fitting = types.filter(|(_, index)| needs.memory_type_bits >> index & 1 == 1);
        let found = fitting.find(|(ty, _)| ty.property_flags.contains(flags));
        let (_, index) = found.ok_or_else(|| unsupported("the kind of memory that is needed"))?;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        // SAFETY: the type is one of the device's.
        Ok(unsafe { self.own(self.raw().allocate_memory(&info, None), ash::Device::free_memory) }?)
    }

    /// A buffer that holds some words, of which there must be at least one.
    pub fn buffer(&self, words: &[u32]) -> Result<HostBuffer, VulkanError> {
        use vk::{BufferUsageFlags as Usage, MemoryPropertyFlags as Memory};
        super::require(!words.is_empty(), "an empty buffer")?;
        let usage = Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::VERTEX_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(size_of_val(words) as u64).usage(usage);
        let device = self.raw();
        // SAFETY: the memory is new, meets the buffer's requirements, and so has room for the words.
        unsafe {
            let raw = self.own(device.create_buffer(&info, None), ash::Device::destroy_buffer)?;
            let needs = device.get_buffer_memory_requirements(raw);
            let memory = self.allocate(needs, Memory::HOST_VISIBLE | Memory::HOST_COHERENT)?;
            device.bind_buffer_memory(raw, memory, 0)?;
            let mapped = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?;
            mapped.cast::<u32>().copy_from_nonoverlapping(words.as_ptr(), words.len());
            device.unmap_memory(memory);
            Ok(HostBuffer { raw, memory, words: words.len() })
        }
    }

    /// The words in one of this job's buffers, after [`Submission::submit`].
    pub fn read(&self, buffer: HostBuffer) -> Result<Vec<u32>, VulkanError> {
        // SAFETY: the words were initialised by `buffer`, mappings are aligned, and the device is idle.
        unsafe {
            let mapped =
                self.raw().map_memory(buffer.memory, 0, vk::WHOLE_SIZE, Default::default())?;
            let words = std::slice::from_raw_parts(mapped.cast::<u32>(), buffer.words).to_vec();
            self.raw().unmap_memory(buffer.memory);
            Ok(words)
        }
    }

    /// Makes all that is recorded so far visible to what follows, and to the host. Images are made
    /// usable with it.
    pub fn barrier(&self, images: &[vk::ImageMemoryBarrier<'_>]) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stages};
        let all = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ);
        let (from, to) = (Stages::ALL_COMMANDS, Stages::ALL_COMMANDS | Stages::HOST);
        // SAFETY: the buffer is being recorded, outside any rendering, and the images are the job's.
        unsafe {
            let flags = vk::DependencyFlags::empty();
            self.raw().cmd_pipeline_barrier(self.commands, from, to, flags, &[all], &[], images);
        }
    }

    /// Runs the commands and waits for them. Nothing may be recorded afterwards.
    pub fn submit(&self) -> Result<(), VulkanError> {
        self.barrier(&[]);
        let (device, commands) = (self.raw(), [self.commands]);
        let work = [vk::SubmitInfo::default().command_buffers(&commands)];
        // SAFETY: recording is complete, and `Device` is not `Sync`, so nobody else uses the queue.
        let waited = unsafe {
            device.end_command_buffer(self.commands)?;
            let fence = device.create_fence(&vk::FenceCreateInfo::default(), None);
            let fence = self.own(fence, ash::Device::destroy_fence)?;
            device.queue_submit(device.get_device_queue(self.device.family, 0), &work, fence)?;
            device.wait_for_fences(&[fence], true, TIME_LIMIT.as_nanos() as u64)
        };
        // A lost device has stopped. After any other failure the work may still be running.
        self.device.is_stuck.set(waited.is_err_and(|error| error != vk::Result::ERROR_DEVICE_LOST));
        match waited {
            Err(vk::Result::TIMEOUT) => Err(VulkanError::TimedOut),
            other => Ok(other?),
        }
    }
}

impl Drop for Submission<'_> {
    fn drop(&mut self) {
        if !self.device.is_stuck.get() {
            self.cleanups.take().into_iter().rev().for_each(|cleanup| cleanup(&self.device.raw));
        }
    }
}
