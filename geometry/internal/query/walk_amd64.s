//go:build !purego

#include "textflag.h"
#include "go_asm.h"

// SLAB gives the distances to one axis's near sides in NEAR and far sides in FAR.
#define SLAB(OFFSET, ORIGIN, INVERSE, NEAR, FAR) \
	VMOVUPS (BX)(OFFSET*1), NEAR \
	MOVQ    OFFSET, AX           \
	XORQ    $32, AX              \
	VMOVUPS (BX)(AX*1), FAR      \
	VSUBPS  ORIGIN, NEAR, NEAR   \
	VSUBPS  ORIGIN, FAR, FAR     \
	VMULPS  INVERSE, NEAR, NEAR  \
	VMULPS  INVERSE, FAR, FAR

// APART gives the squared distances from the point along one axis in OUT.
#define APART(AT, ORIGIN, OUT) \
	VMOVUPS AT(BX), OUT           \
	VSUBPS  ORIGIN, OUT, OUT      \
	VSUBPS  AT+32(BX), ORIGIN, Y3 \
	VMAXPS  Y3, OUT, OUT          \
	VMAXPS  Y7, OUT, OUT          \
	VMULPS  OUT, OUT, OUT

// func nextAVX2(w *walk, nodes *node) int32
TEXT ·nextAVX2(SB), NOSPLIT, $0-20
	MOVQ w+0(FP), DI
	MOVL walk_top(DI), R11
	MOVL walk_limit(DI), R12

	// Most calls find a leaf or nothing on the stack, and need no vector set-up.
peek:
	TESTQ R11, R11
	JZ    exhausted
	DECQ  R11
	CMPL  walk_stack+4(DI)(R11*8), R12
	JHI   peek
	MOVL  walk_stack(DI)(R11*8), AX
	TESTL AX, AX
	JS    found

	MOVL         walk_near(DI), R8
	MOVL         walk_near+4(DI), R9
	MOVL         walk_near+8(DI), R10
	VXORPS       Y7, Y7, Y7
	VBROADCASTSS walk_limit(DI), Y8
	VBROADCASTSS walk_origin(DI), Y9
	VBROADCASTSS walk_origin+4(DI), Y10
	VBROADCASTSS walk_origin+8(DI), Y11
	VBROADCASTSS walk_inverse(DI), Y12
	VBROADCASTSS walk_inverse+4(DI), Y13
	VBROADCASTSS walk_inverse+8(DI), Y14

visit:
	IMUL3Q $node__size, AX, BX
	ADDQ   nodes+8(FP), BX
	CMPL   walk_around(DI), $0
	JNE    point
	SLAB(R8, Y9, Y12, Y0, Y1)
	SLAB(R9, Y10, Y13, Y2, Y3)
	SLAB(R10, Y11, Y14, Y4, Y5)
	VMAXPS Y2, Y0, Y0
	VMINPS Y3, Y1, Y1
	VMAXPS Y4, Y0, Y0
	VMINPS Y8, Y5, Y5
	VMAXPS Y7, Y0, Y0      // last, so that -0 becomes 0
	VMINPS Y5, Y1, Y1
	VCMPPS $2, Y1, Y0, Y1

choose:
	VMOVMSKPS Y1, CX
	TESTL     CX, CX
	JZ        pop
	BSFL      CX, DX
	LEAL      -1(CX), AX
	ANDL      AX, CX
	MOVL      node_child(BX)(DX*4), AX
	JZ        chosen

	// Several children: keep the nearest in AX and sort the others onto the stack.
	VMOVUPS Y0, walk_keys(DI)
	MOVL    walk_keys(DI)(DX*4), DX
	SHLQ    $32, DX
	ORQ     DX, AX
	MOVQ    R11, R13

child:
	BSFL    CX, DX
	MOVL    walk_keys(DI)(DX*4), R14
	MOVL    node_child(BX)(DX*4), DX
	SHLQ    $32, R14
	ORQ     DX, R14
	MOVQ    R14, DX
	CMPQ    R14, AX
	CMOVQCS AX, R14
	CMOVQCS DX, AX
	MOVQ    R13, DX

	// Pass the farther one along this node's entries, without a branch on the data.
sink:
	CMPQ    DX, R11
	JEQ     place
	MOVQ    walk_stack(DI)(DX*8), R15
	MOVQ    R14, SI
	CMPQ    R15, R14
	CMOVQCC R15, SI
	CMOVQCS R15, R14
	MOVQ    SI, walk_stack(DI)(DX*8)
	INCQ    DX
	JMP     sink

place:
	MOVQ R14, walk_stack(DI)(R11*8)
	INCQ R11
	LEAL -1(CX), DX
	ANDL DX, CX
	JNZ  child
	MOVL AX, AX

chosen:
	TESTL AX, AX
	JNS   visit
	VZEROUPPER

found:
	MOVL R11, walk_top(DI)
	MOVL AX, ret+16(FP)
	RET

point:
	APART(0, Y9, Y0)
	APART(64, Y10, Y1)
	APART(128, Y11, Y2)
	VADDPS Y1, Y0, Y0
	VADDPS Y2, Y0, Y0
	VCMPPS $2, Y8, Y0, Y1
	JMP    choose

pop:
	TESTQ R11, R11
	JZ    finished
	DECQ  R11
	CMPL  walk_stack+4(DI)(R11*8), R12
	JHI   pop
	MOVL  walk_stack(DI)(R11*8), AX
	JMP   chosen

finished:
	VZEROUPPER

exhausted:
	XORL AX, AX
	JMP  found
