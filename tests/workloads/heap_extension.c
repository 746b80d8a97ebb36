/* A module for Python, with a function that leaks. */
#include <Python.h>

static void *volatile sink;

static PyObject *leak(__attribute__((unused)) PyObject *module, PyObject *size)
{
	sink = memset(sink = malloc(PyLong_AsSize_t(size)), 1, PyLong_AsSize_t(size));
	Py_RETURN_NONE;
}

static PyMethodDef methods[] = { { "leak", leak, METH_O, NULL }, { 0 } };
static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "heap_extension",
	                          .m_methods = methods };

PyMODINIT_FUNC PyInit_heap_extension(void)
{
	return PyModule_Create(&definition);
}
