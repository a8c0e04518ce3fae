//! Asks a Vulkan driver what it made of a kernel, through `VK_KHR_pipeline_executable_properties`.

use crate::program::Program;
use anyhow::{Context, Result, bail, ensure};
use ash::khr::pipeline_executable_properties as executables;
use ash::vk;
use gpu_kiln::interface::{Count, EntryPoint, Resource, Stage};
use serde::Serialize;
use std::ffi::{CStr, CString};

const NVIDIA: u32 = 0x10de;

/// One figure, such as the number of registers. Each driver has its own.
#[derive(Clone, Debug, Serialize)]
pub struct Statistic {
    /// The driver's name for it.
    pub name: String,
    /// Its value.
    pub value: f64,
}

/// Runs a function when it is dropped.
struct Cleanup<F: FnMut()>(F);

impl<F: FnMut()> Drop for Cleanup<F> {
    fn drop(&mut self) {
        self.0();
    }
}

fn text(name: Result<&CStr, std::ffi::FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// The name of the best device that has `adapter` in its name, and its figures. The error says why there are none.
pub fn driver_statistics(
    program: &Program,
    adapter: Option<&str>,
) -> Result<(String, Vec<Statistic>)> {
    ensure!(
        program.entry.stage == Stage::Compute,
        "only those of a compute shader are read"
    );
    // SAFETY: each object is created from valid descriptions, and is destroyed before what it was made from.
    unsafe {
        let entry = ash::Entry::load().context("there is no Vulkan driver")?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = entry
            .create_instance(&info, None)
            .context("there is no Vulkan driver")?;
        let _instance = Cleanup(|| instance.destroy_instance(None));
        let devices = instance.enumerate_physical_devices()?.into_iter();
        let devices = devices.map(|it| (it, instance.get_physical_device_properties(it)));
        let wanted = adapter.unwrap_or_default().to_lowercase();
        let (physical, properties) = devices
            .filter(|(_, it)| {
                format!("{} (vulkan)", text(it.device_name_as_c_str()))
                    .to_lowercase()
                    .contains(&wanted)
            })
            .min_by_key(|(_, it)| {
                (
                    it.device_type == vk::PhysicalDeviceType::CPU,
                    it.device_type != vk::PhysicalDeviceType::DISCRETE_GPU,
                )
            })
            .context("there is no such Vulkan device")?;
        let name = text(properties.device_name_as_c_str());
        let extensions = instance.enumerate_device_extension_properties(physical)?;
        let has_extension = extensions
            .iter()
            .any(|it| it.extension_name_as_c_str() == Ok(executables::NAME));
        ensure!(
            has_extension && properties.api_version >= vk::API_VERSION_1_2,
            "{name} lacks VK_KHR_pipeline_executable_properties"
        );

        // All that the device has is enabled, but for its own bounds checks, which would cost registers.
        let mut of_1_1 = vk::PhysicalDeviceVulkan11Features::default();
        let mut of_1_2 = vk::PhysicalDeviceVulkan12Features::default();
        let mut own = vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR::default();
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut of_1_1)
            .push_next(&mut of_1_2)
            .push_next(&mut own);
        instance.get_physical_device_features2(physical, &mut features);
        features.features.robust_buffer_access = vk::FALSE;
        let (queues, names) = (
            [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])],
            [executables::NAME.as_ptr()],
        );
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names);
        let device = instance.create_device(physical, &info.push_next(&mut features), None)?;
        let _device = Cleanup(|| device.destroy_device(None));
        let mut statistics = of_pipeline(&instance, &device, program)?;
        // NVIDIA's driver leaves a stray bit above the lower half of a size.
        for statistic in statistics
            .iter_mut()
            .filter(|_| properties.vendor_id == NVIDIA)
        {
            statistic.value %= 2_f64.powi(32);
        }
        Ok((name, statistics))
    }
}

/// # Safety
///
/// The device must have the extension, and its feature.
unsafe fn of_pipeline(
    instance: &ash::Instance,
    device: &ash::Device,
    program: &Program,
) -> Result<Vec<Statistic>> {
    let (entry, bindings) = (&program.entry, set_bindings(&program.entry)?);
    // SAFETY: spirv-val has accepted the module, and the layout is made from its interface.
    unsafe {
        let set = |bindings: &Vec<_>| {
            device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings),
                None,
            )
        };
        let sets = bindings.iter().map(set).collect::<Result<Vec<_>, _>>()?;
        let _sets = Cleanup(|| {
            sets.iter()
                .for_each(|it| device.destroy_descriptor_set_layout(*it, None))
        });
        let range = vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::COMPUTE);
        let ranges = Vec::from_iter(
            (entry.push_constants.iter())
                .map(|it| range.size(it.ty.size().max(1).next_multiple_of(4))),
        );
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&ranges);
        let layout = device.create_pipeline_layout(&info, None)?;
        let _layout = Cleanup(|| device.destroy_pipeline_layout(layout, None));
        let (words, name) = (
            gpu_kiln_ir::to_words(&program.spirv),
            CString::new(&*entry.name)?,
        );
        let module = device
            .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?;
        let _module = Cleanup(|| device.destroy_shader_module(module, None));
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(&name);
        let info = vk::ComputePipelineCreateInfo::default()
            .flags(vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR)
            .stage(stage)
            .layout(layout);
        let pipelines = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        let pipeline = pipelines
            .map_err(|(_, error)| error)
            .context("the driver refused the kernel")?[0];
        let _pipeline = Cleanup(|| device.destroy_pipeline(pipeline, None));

        let executable = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline);
        let extension = executables::Device::new(instance, device);
        let all = extension.get_pipeline_executable_statistics(&executable)?;
        Ok(Vec::from_iter(all.iter().map(|it| Statistic {
            name: text(it.name_as_c_str()),
            value: match it.format {
                vk::PipelineExecutableStatisticFormatKHR::BOOL32 => it.value.b32.into(),
                vk::PipelineExecutableStatisticFormatKHR::INT64 => it.value.i64 as f64,
                vk::PipelineExecutableStatisticFormatKHR::UINT64 => it.value.u64 as f64,
                _ => it.value.f64,
            },
        })))
    }
}

/// The bindings of each set, by its number.
fn set_bindings(entry: &EntryPoint) -> Result<Vec<Vec<vk::DescriptorSetLayoutBinding<'static>>>> {
    let mut sets = Vec::new();
    for binding in &entry.bindings {
        let ty = match binding.resource {
            Resource::UniformBuffer { .. } => vk::DescriptorType::UNIFORM_BUFFER,
            Resource::StorageBuffer { .. } => vk::DescriptorType::STORAGE_BUFFER,
            Resource::SampledImage { .. } => vk::DescriptorType::SAMPLED_IMAGE,
            Resource::StorageImage { .. } => vk::DescriptorType::STORAGE_IMAGE,
            Resource::CombinedImageSampler { .. } => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            Resource::Sampler => vk::DescriptorType::SAMPLER,
            _ => bail!("`{}` needs an extension", binding.name),
        };
        let count = if let Count::Array(length) = binding.count {
            length
        } else {
            1
        };
        ensure!(binding.set < 32, "no device has a set {}", binding.set);
        sets.resize(sets.len().max(binding.set as usize + 1), Vec::new());
        let described = vk::DescriptorSetLayoutBinding::default()
            .binding(binding.binding)
            .descriptor_type(ty);
        sets[binding.set as usize].push(
            described
                .descriptor_count(count)
                .stage_flags(vk::ShaderStageFlags::COMPUTE),
        );
    }
    Ok(sets)
}
