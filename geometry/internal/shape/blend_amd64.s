//go:build !purego

#include "textflag.h"

// func blendAVX2(patch *Weighted, basis *float64, ou, ov int, out *[3]Weighted)
TEXT ·blendAVX2(SB), NOSPLIT, $0-40
	MOVQ patch+0(FP), SI
	MOVQ basis+8(FP), R8 // the polynomials of u
	MOVQ ou+16(FP), CX
	MOVQ ov+24(FP), DX
	LEAQ (R8)(CX*8), R9   // their derivatives
	LEAQ (R9)(CX*8), R10  // the polynomials of v
	LEAQ (R10)(DX*8), R11 // their derivatives
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	XORQ   AX, AX

row:
	VXORPD Y3, Y3, Y3
	VXORPD Y4, Y4, Y4
	XORQ   BX, BX

point:
	VMOVUPD      (SI), Y5
	VBROADCASTSD (R10)(BX*8), Y6
	VBROADCASTSD (R11)(BX*8), Y7
	VMULPD       Y5, Y6, Y6
	VMULPD       Y5, Y7, Y7
	VADDPD       Y6, Y3, Y3
	VADDPD       Y7, Y4, Y4
	ADDQ         $32, SI
	INCQ         BX
	CMPQ         BX, DX
	JLT          point

	VBROADCASTSD (R8)(AX*8), Y6
	VBROADCASTSD (R9)(AX*8), Y7
	VMULPD       Y3, Y6, Y5
	VMULPD       Y3, Y7, Y7
	VMULPD       Y4, Y6, Y6
	VADDPD       Y5, Y0, Y0
	VADDPD       Y7, Y1, Y1
	VADDPD       Y6, Y2, Y2
	INCQ         AX
	CMPQ         AX, CX
	JLT          row

	MOVQ    out+32(FP), DI
	VMOVUPD Y0, (DI)
	VMOVUPD Y1, 32(DI)
	VMOVUPD Y2, 64(DI)
	VZEROUPPER
	RET
