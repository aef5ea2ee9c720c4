lamina_add_module(layers USES core)
