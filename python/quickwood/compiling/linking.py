"""Joins a game's LLVM code, optimises it as a whole, and makes machine code of it."""

from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils

from quickwood import _core
from quickwood.compiling.kinds import POINTER, WORD
from quickwood.compiling.operations import Code
from quickwood.compiling.pipeline import Specialised, Unit, contexts
from quickwood.errors import CompileError

# Numba's own functions allocate through these. Here they take scratch memory, which is given back
# after each call as a whole, so that references need no counting. A block's header has Numba's
# layout: its fourth word is the address of the data.
_RUNTIME = """
declare noalias i8* @quickwood_take(i64, i64) #0
declare i64 @quickwood_room() readnone nounwind willreturn speculatable

define i8* @quickwood_allocate(i64 %size) alwaysinline {
  %room = call i64 @quickwood_room()
  %data = call i8* @quickwood_take(i64 %size, i64 %room)
  ret i8* %data
}
define i8* @NRT_Allocate(i64 %size) {
  %data = call i8* @quickwood_allocate(i64 %size)
  ret i8* %data
}
define i8* @NRT_MemInfo_alloc(i64 %size) {
  %total = call i64 @llvm.uadd.sat.i64(i64 %size, i64 64)
  %block = call i8* @quickwood_allocate(i64 %total)
  %failed = icmp eq i8* %block, null
  br i1 %failed, label %done, label %fill
fill:
  %data = getelementptr i8, i8* %block, i64 64
  %field = getelementptr i8, i8* %block, i64 24
  %typed = bitcast i8* %field to i8**
  store i8* %data, i8** %typed
  br label %done
done:
  ret i8* %block
}
define i8* @NRT_MemInfo_alloc_aligned(i64 %size, i32 %alignment) {
  %block = call i8* @NRT_MemInfo_alloc(i64 %size)
  ret i8* %block
}
define i8* @NRT_MemInfo_new_varsize_dtor(i64 %size, i8* %destructor) {
  %block = call i8* @NRT_MemInfo_alloc(i64 0)
  %failed = icmp eq i8* %block, null
  br i1 %failed, label %done, label %fill
fill:
  %data = call i8* @NRT_MemInfo_varsize_alloc(i8* %block, i64 %size)
  %none = icmp eq i8* %data, null
  %made = select i1 %none, i8* null, i8* %block
  ret i8* %made
done:
  ret i8* null
}
define i8* @NRT_MemInfo_varsize_alloc(i8* %block, i64 %size) {
  %data = call i8* @quickwood_allocate(i64 %size)
  %field = getelementptr i8, i8* %block, i64 24
  %typed = bitcast i8* %field to i8**
  store i8* %data, i8** %typed
  %count = getelementptr i8, i8* %block, i64 32
  %word = bitcast i8* %count to i64*
  store i64 %size, i64* %word
  ret i8* %data
}
define i8* @NRT_MemInfo_varsize_realloc(i8* %block, i64 %size) {
  %field = getelementptr i8, i8* %block, i64 24
  %typed = bitcast i8* %field to i8**
  %old = load i8*, i8** %typed
  %count = getelementptr i8, i8* %block, i64 32
  %word = bitcast i8* %count to i64*
  %had = load i64, i64* %word
  %data = call i8* @NRT_MemInfo_varsize_alloc(i8* %block, i64 %size)
  %failed = icmp eq i8* %data, null
  br i1 %failed, label %done, label %copy
copy:
  %kept = call i64 @llvm.umin.i64(i64 %had, i64 %size)
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* %data, i8* %old, i64 %kept, i1 false)
  br label %done
done:
  ret i8* %data
}
define void @NRT_MemInfo_varsize_free(i8* %block, i8* %data) { ret void }
define void @NRT_Free(i8* %data) { ret void }
define void @NRT_incref(i8* %block) { ret void }
define void @NRT_decref(i8* %block) { ret void }
define i8* @NRT_MemInfo_data_fast(i8* %block) {
  %field = getelementptr i8, i8* %block, i64 24
  %typed = bitcast i8* %field to i8**
  %data = load i8*, i8** %typed
  ret i8* %data
}

declare i64 @llvm.uadd.sat.i64(i64, i64)
declare i64 @llvm.umin.i64(i64, i64)
declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i1)
attributes #0 = {
  nounwind willreturn inaccessiblememonly allocsize(0) allockind("alloc,uninitialized")
  "alloc-family"="quickwood"
}
"""
# This is joined in last, so that the optimiser first takes out the allocations that are not needed.
# By then it believes that they touch no memory in its sight, so these accesses must be volatile.
_ALLOCATOR = """
declare i8* @quickwood_grow(i64) nounwind cold

define i8* @quickwood_take(i64 %size, i64 %address) alwaysinline {
  %room = inttoptr i64 %address to i8**
  %limit = getelementptr i8*, i8** %room, i64 1
  %next = load volatile i8*, i8** %room
  %end = load volatile i8*, i8** %limit
  %from = ptrtoint i8* %next to i64
  %to = ptrtoint i8* %end to i64
  %left = sub i64 %to, %from
  %fits = icmp ult i64 %size, %left
  br i1 %fits, label %take, label %grow
take:
  %more = add i64 %size, 31
  %rounded = and i64 %more, -32
  %after = getelementptr i8, i8* %next, i64 %rounded
  store volatile i8* %after, i8** %room
  %there = icmp ne i8* %next, null
  call void @llvm.assume(i1 %there)
  ret i8* %next
grow:
  %fresh = call i8* @quickwood_grow(i64 %size)
  ret i8* %fresh
}
declare void @llvm.assume(i1)
"""
_PREFIX = "quickwood_entry_"


def link(entries: dict[str, Specialised]) -> tuple[Any, dict[str, int]]:
    """What owns the machine code, and the address of each entry."""
    machine = binding.Target.from_default_triple().create_target_machine(
        binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), opt=2, jit=True
    )
    module = _joined(entries)
    _optimise(module, machine)

    for name, address in _core.CompiledForm.runtime().items():
        binding.add_symbol(name, address)
    for function in module.functions:
        if function.is_declaration and function.name.startswith(("NRT_", "numba_gil")):
            raise CompileError(
                "a function of NumPy in this game needs Python while it runs: use a loop for it"
            )
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine, {name: engine.get_function_address(_PREFIX + name) for name in entries}


def _optimise(module: Any, machine: Any) -> None:
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and not symbol.name.startswith((_PREFIX, "llvm.")):
            symbol.linkage = "internal"
    tuning = binding.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = False  # a game's loops are too short to gain from it
    builder = binding.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)

    module.link_in(binding.parse_assembly(_ALLOCATOR))
    passes = binding.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_jump_threading_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, binding.create_pass_builder(machine, tuning))


def _joined(entries: dict[str, Specialised]) -> Any:
    root = Unit()
    wrappers = root.create_ir_module("entries")
    for name, entry in entries.items():
        descriptor, unit = entry.lower()
        _wrap(wrappers, name, descriptor)
        root.add_linking_library(unit)
    module = binding.parse_assembly(_RUNTIME)  # first, so that its declarations' attributes hold
    module.link_in(binding.parse_assembly(str(wrappers)))
    libraries = list(root.needs)
    for library in libraries:
        if isinstance(library, Unit):
            module.link_in(binding.parse_assembly(library.text))
            libraries += [each for each in dict.fromkeys(library.needs) if each not in libraries]
        else:
            module.link_in(library._get_module_for_linking(), preserve=True)
    return module


def _wrap(module: Any, name: str, descriptor: Any) -> None:
    """Adds the C function that the search calls: see `Entry` in compiled_game.cpp."""
    target = contexts()[1]
    form = ir.FunctionType(POINTER, [WORD, WORD, WORD.as_pointer(), WORD])
    function = ir.Function(module, form, _PREFIX + name)
    builder = ir.IRBuilder(function.append_basic_block())
    # This lets the optimiser use the argument in place of a slow look at thread-local storage.
    room = Code(target, builder).runtime("quickwood_room", WORD)
    builder.assume(builder.icmp_unsigned("==", room, function.args[3]))
    inner = target.declare_function(module, descriptor)
    status, span = target.call_conv.call_function(
        builder, inner, descriptor.restype, descriptor.argtypes, function.args[:2]
    )
    with builder.if_then(status.is_error, likely=False):
        builder.ret(POINTER(None))
    start, size = cgutils.unpack_tuple(builder, span, 2)
    builder.store(size, function.args[2])
    builder.ret(builder.inttoptr(start, POINTER))
