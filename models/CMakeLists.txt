lamina_add_module(models USES layers)
