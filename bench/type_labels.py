"""The type that each allocating function of a real program makes, model-labelled from the program's source.

A block gets the label of the innermost listed function on its stack. A label lists the right names between bars, without
array lengths. An empty one means that the source names no single type there, so that any inferred type is wrong.
"""
LUA = {
    "luaH_new": "Table", "createstrobj": "TString", "luaF_newLclosure": "LClosure", "luaF_newCclosure": "CClosure",
    "newupval": "UpVal", "luaF_initupvals": "UpVal", "luaF_newproto": "Proto", "luaS_newudata": "Udata",
    "lua_newthread": "LX | lua_State", "stack_init": "StackValue", "luaD_reallocstack": "StackValue",
    "luaE_extendCI": "CallInfo", "setnodevector": "Node", "luaH_resize": "TValue", "luaS_resize": "TString*",
    "luaS_init": "TString*", "luaK_code": "Instruction", "savelineinfo": "ls_byte | AbsLineInfo", "addk": "TValue",
    "allocupvalue": "Upvaldesc", "addprototype": "Proto*", "registerlocalvar": "LocVar", "new_localvar": "Vardesc",
    "newlabelentry": "Labeldesc", "luaX_setinput": "char",
    "close_func": "Instruction | ls_byte | AbsLineInfo | TValue | Proto* | LocVar | Upvaldesc",
}
PYTHON = {
    "PyUnicode_New": "", "resize_compact": "",
    "_PyLong_New": "_longobject", "_PyLong_FromMedium": "_longobject", "PyFloat_FromDouble": "PyFloatObject",
    "_PyBytes_FromSize": "PyBytesObject", "_PyBytes_Resize": "PyBytesObject", "new_dict": "PyDictObject",
    "new_keys_object": "_dictkeysobject", "clone_combined_dict_keys": "_dictkeysobject", "tuple_alloc": "PyTupleObject",
    "PyList_New": "PyListObject | _object*", "list_resize": "_object*", "list_preallocate_exact": "_object*",
    "list_iter": "listiterobject", "tuple_iter": "tupleiterobject", "make_gen": "PyGenObject",
    "PyFunction_NewWithQualName": "PyFunctionObject", "PyCMethod_New": "PyCFunctionObject | PyCMethodObject",
    "_PyCode_New": "PyCodeObject", "format_float_short": "char", "_resize_tokens_array": "Token | Token*",
    "compiler_new_block": "basicblock_", "compiler_next_instr": "instr", "PyMethod_New": "PyMethodObject",
    "new_weakref": "_PyWeakReference", "_loop1_84_rule": "void*", "_loop1_85_rule": "void*", "_loop1_86_rule": "void*",
}
DUKTAPE = {
    "duk_hobject_realloc_props": "", "duk_hbuffer_alloc": "", "duk_hbuffer_resize": "",
    "duk_hobject_alloc": "duk_hobject", "duk__strtable_alloc_hstring": "duk_hstring", "duk_harray_alloc": "duk_harray",
    "duk_hnatfunc_alloc": "duk_hnatfunc", "duk_hcompfunc_alloc": "duk_hcompfunc",
    "duk__hthread_activation_alloc_slow": "duk_activation",
}
STB = {
    "stbiw__sbgrowf": "", "stbtt__GetGlyphShapeTT": "stbtt_vertex", "stbtt__new_active": "stbtt__hheap_chunk",
    "stbtt__hheap_alloc": "stbtt__hheap_chunk", "stbtt_GetGlyphBitmapSubpixel": "unsigned char",
    "stbtt__rasterize": "stbtt__edge", "stbtt_FlattenCurves": "stbtt__point | int",
    "stbtt__rasterize_sorted_edges": "float",
}
