// Run-length encodes eight integers.
// build: spirv1.0 memory
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer Input { int values[8]; };
layout(binding = 1) buffer Output { ivec2 runs[8]; int run_count; };

int take_run(inout int position, out int value) {
    int start = position;
    value = values[position];
    do {
        position++;
        if (position == 8) {
            break;
        }
    } while (values[position] == value);
    return position - start;
}

void main() {
    int position = 0;
    int count = 0;
    do {
        int value;
        int size = take_run(position, value);
        runs[count] = ivec2(value, size);
        count++;
    } while (position < 8);
    run_count = count;
    for (; count < 8; count++) {
        runs[count] = ivec2(0);
    }
}
