lamina_add_module(layers USES core)
target_link_libraries(lamina_layers PRIVATE PkgConfig::LaminaUnicode)
