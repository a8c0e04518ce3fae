//! The report buffer, for ash.

use ::ash::{Device, vk};

use crate::report::{BUFFER_BYTES, Reports, Sites};
use crate::{Error, SetLayout, Shader};

/// The buffer that shaders built with `shader-panic-strategy = "report"` write to. One serves all
/// pipelines of a queue family. It is mapped, so reading it takes no commands.
#[derive(Debug)]
pub struct VkReportBuffer {
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    mapped: *mut u8,
}

// SAFETY: the mapping belongs to this value, and is used only through `&mut self`.
unsafe impl Send for VkReportBuffer {}
// SAFETY: as above.
unsafe impl Sync for VkReportBuffer {}

impl VkReportBuffer {
    /// Creates an empty one. The caller [destroys](Self::destroy) it.
    ///
    /// # Safety
    ///
    /// `device` must be valid, and `properties` those of its physical device.
    pub unsafe fn new(
        device: &Device,
        properties: &vk::PhysicalDeviceMemoryProperties,
    ) -> Result<Self, Error> {
        let mut created = Self {
            buffer: vk::Buffer::null(),
            memory: vk::DeviceMemory::null(),
            mapped: std::ptr::null_mut(),
        };
        // SAFETY: the caller vouches for the device, and a null handle may be destroyed.
        unsafe {
            match created.allocate(device, properties) {
                Ok(()) => Ok(created),
                Err(error) => {
                    created.destroy(device);
                    Err(Error::Device(error.to_string()))
                }
            }
        }
    }

    unsafe fn allocate(
        &mut self,
        device: &Device,
        properties: &vk::PhysicalDeviceMemoryProperties,
    ) -> ::ash::prelude::VkResult<()> {
        let info = vk::BufferCreateInfo::default()
            .size(BUFFER_BYTES as u64)
            .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
        let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: each handle is used only once it has been created, and the mapping covers the buffer.
        unsafe {
            self.buffer = device.create_buffer(&info, None)?;
            let needs = device.get_buffer_memory_requirements(self.buffer);
            let mut types = (0..).zip(properties.memory_types_as_slice());
            let fitting = types.find(|(index, ty)| {
                needs.memory_type_bits >> index & 1 == 1 && ty.property_flags.contains(wanted)
            });
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(fitting.ok_or(vk::Result::ERROR_FEATURE_NOT_PRESENT)?.0);
            self.memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(self.buffer, self.memory, 0)?;
            let mapped = device.map_memory(self.memory, 0, vk::WHOLE_SIZE, Default::default())?;
            self.mapped = mapped.cast();
            self.mapped.write_bytes(0, BUFFER_BYTES);
        }
        Ok(())
    }

    /// Writes it to `set`, if `layout` has a report buffer.
    ///
    /// # Safety
    ///
    /// `set` must have been allocated on this device with that layout, and must not be in use.
    pub unsafe fn write_descriptor(
        &self,
        device: &Device,
        set: vk::DescriptorSet,
        layout: &SetLayout,
    ) {
        let whole = [vk::DescriptorBufferInfo::default()
            .buffer(self.buffer)
            .range(vk::WHOLE_SIZE)];
        for binding in layout.bindings.iter().filter(|it| it.is_report_buffer()) {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(binding.binding)
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .buffer_info(&whole);
            // SAFETY: the caller vouches for the device and the set.
            unsafe { device.update_descriptor_sets(&[write], &[]) };
        }
    }

    /// The panics and prints of `shaders` since the last call.
    ///
    /// # Safety
    ///
    /// All work that uses the buffer must have finished, and have ended with a memory barrier from
    /// `SHADER_WRITE` to `HOST_READ`.
    pub unsafe fn take(&mut self, shaders: &[&Shader]) -> Reports {
        // SAFETY: the mapping has this size, and the caller vouches that the device is not writing.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.mapped, BUFFER_BYTES) };
        let mut sites = Sites::default();
        let modules = shaders.iter().flat_map(|shader| shader.modules());
        modules.for_each(|module| module.add_sites_to(&mut sites));
        let reports = sites.decode(bytes);
        bytes.fill(0);
        reports
    }

    /// Destroys the buffer and frees its memory.
    ///
    /// # Safety
    ///
    /// `device` must be the one that created it, and no work may still use it.
    pub unsafe fn destroy(self, device: &Device) {
        // SAFETY: the caller vouches for both.
        unsafe {
            device.destroy_buffer(self.buffer, None);
            device.free_memory(self.memory, None);
        }
    }
}
