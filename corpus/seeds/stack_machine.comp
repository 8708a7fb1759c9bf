// Runs a short program on a stack machine whose state is in Private variables.
// build: spirv1.3 memory
#version 450

layout(local_size_x = 1) in;
layout(binding = 0) uniform Known {
    ivec4 i; // 0, 1, 2, 12
    uvec2 u; // 0, 1
    vec2 f;  // 0.0, 1.0
} known;
layout(binding = 1) readonly buffer Program { ivec2 code[12]; };
layout(binding = 2) buffer Output { int result; int steps; };

int stack[4];
int depth;

void push(int value) {
    stack[depth] = value;
    depth++;
}

int pop() {
    depth -= known.i.y;
    return stack[depth];
}

void main() {
    depth = 0;
    int counter = 0;
    int executed = 0;
    while (counter < known.i.w) {
        ivec2 instruction = code[counter];
        counter++;
        executed++;
        switch (instruction.x) {
        case 0:
            push(instruction.y);
            break;
        case 1:
            push(pop() + pop());
            break;
        case 2:
            push(pop() * instruction.y);
            break;
        case 3:
            if (pop() < 0) {
                counter = instruction.y;
            }
            break;
        default:
            push(pop() ^ instruction.y);
            break;
        }
    }
    result = pop();
    steps = executed;
}
