#version 450
layout(local_size_x=1) in;
layout(binding=0) buffer B { float x, r; };
void main(){ r = (x - 1.0) + 0.125; }
