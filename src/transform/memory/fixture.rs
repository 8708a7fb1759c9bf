//! Modules that the tests of several kinds share.

use crate::transform::fixture::Fixture;

/// A compute shader with every kind of memory. `%dead` never runs, and `%merge` returns.
pub fn memories() -> Fixture {
    let globals = "
        OpDecorate %endless ArrayStride 4
        OpDecorate %Old BufferBlock
        OpMemberDecorate %Old 0 Offset 0
        OpMemberDecorate %Old 1 Offset 4
        OpMemberDecorate %Old 1 NonReadable
        OpMemberDecorate %Old 2 Offset 8
        OpDecorate %old DescriptorSet 0
        OpDecorate %old Binding 1
        OpDecorate %Fixed Block
        OpMemberDecorate %Fixed 0 Offset 0
        OpMemberDecorate %Fixed 0 NonWritable
        OpDecorate %fixed DescriptorSet 0
        OpDecorate %fixed Binding 2
        OpDecorate %unused DescriptorSet 0
        OpDecorate %unused Binding 3
        %uint_4 = OpConstant %uint 4
        %int_7 = OpConstant %int 7
        %any_zero = OpConstant %int 0
        %endless = OpTypeRuntimeArray %int
        %Old = OpTypeStruct %int %int %endless
        %ptr_Old = OpTypePointer Uniform %Old
        %ptr_old_word = OpTypePointer Uniform %int
        %old = OpVariable %ptr_Old Uniform
        %Fixed = OpTypeStruct %int
        %ptr_Fixed = OpTypePointer StorageBuffer %Fixed
        %fixed = OpVariable %ptr_Fixed StorageBuffer
        %unused = OpVariable %ptr_Fixed StorageBuffer
        %ptr_shared = OpTypePointer Workgroup %int
        %shared = OpVariable %ptr_shared Workgroup
        %ptr_private = OpTypePointer Private %int
        %private = OpVariable %ptr_private Private %int_1
        %row = OpTypeArray %int %uint_8
        %ptr_row = OpTypePointer Function %row
        %null_row = OpConstantNull %row";
    let body = "
        %local = OpVariable %ptr_int Function %int_2
        %unset = OpVariable %ptr_int Function
        %array = OpVariable %ptr_row Function %null_row
        %undefined = OpLoad %int %unset
        %fixed_word = OpAccessChain %ptr_word %fixed %int_0
        %n = OpLoad %int %fixed_word
        %word = OpAccessChain %ptr_word %data %int_0 %int_1
        %old_word = OpAccessChain %ptr_old_word %old %int_0
        %hidden_word = OpAccessChain %ptr_old_word %old %int_1
        %third = OpAccessChain %ptr_int %array %int_2
        %stray = OpAccessChain %ptr_int %array %n
        %stray_word = OpAccessChain %ptr_word %data %int_0 %n
        OpStore %stray_word %n
        OpStore %shared %n
        %used = OpAccessChain %ptr_int %array %n
        OpStore %used %n
        OpSelectionMerge %merge None
        OpBranchConditional %true %merge %dead
        %dead = OpLabel
        OpBranch %merge
        %merge = OpLabel
        OpReturn";
    Fixture::new(globals, body).knowing("dead dead; irrelevant any_zero")
}

/// A vertex and a fragment shader, and functions that both call, that none calls, and that
/// promise to be pure. Each function's one block is named after it, as in `%both_body`.
pub fn stages() -> Fixture {
    let globals = "
        OpEntryPoint Vertex %main \"main\" %vertex %attribute
        OpEntryPoint Fragment %fragment \"fragment\"
        OpExecutionMode %fragment OriginUpperLeft
        OpDecorate %attribute Location 0
        OpDecorate %Vertex Block
        OpMemberDecorate %Vertex 0 BuiltIn Position
        OpMemberDecorate %Vertex 1 BuiltIn PointSize
        %vec4 = OpTypeVector %float 4
        %Vertex = OpTypeStruct %vec4 %float
        %ptr_Vertex = OpTypePointer Output %Vertex
        %ptr_position = OpTypePointer Output %vec4
        %ptr_size = OpTypePointer Output %float
        %vertex = OpVariable %ptr_Vertex Output
        %ptr_attribute = OpTypePointer Input %float
        %attribute = OpVariable %ptr_attribute Input
        %ptr_shared = OpTypePointer Workgroup %int
        %shared = OpVariable %ptr_shared Workgroup
        %ptr_private = OpTypePointer Private %int
        %private = OpVariable %ptr_private Private %int_1";
    let mut body = "
        %x = OpLoad %float %attribute
        %position = OpAccessChain %ptr_position %vertex %int_0
        %first = OpFunctionCall %void %both
        OpReturn"
        .to_owned();
    for (name, control, code) in [
        ("fragment", "None", "%second = OpFunctionCall %void %both"),
        ("both", "None", ""),
        ("none", "None", ""),
        ("pure", "Pure", ""),
    ] {
        body += &format!(
            "\nOpFunctionEnd\n%{name} = OpFunction %void {control} %fn\n%{name}_body = OpLabel\n{code}\nOpReturn"
        );
    }
    Fixture::new(globals, &body)
}

/// A shader with a physical pointer `%far` to an integer and a variable `%near`, then `code`.
pub fn physical(code: &str) -> Fixture {
    let globals = "; spv1.5
        OpCapability PhysicalStorageBufferAddresses
        %uvec2 = OpTypeVector %uint 2
        %address = OpConstantComposite %uvec2 %uint_8 %uint_0
        %ptr_far = OpTypePointer PhysicalStorageBuffer %int";
    let body = format!(
        "%near = OpVariable %ptr_int Function\n%far = OpBitcast %ptr_far %address\n{code}\nOpReturn"
    );
    let text = crate::testing::shader(globals, &body);
    Fixture::from_text(&text.replace("Logical GLSL450", "PhysicalStorageBuffer64 GLSL450"))
}
