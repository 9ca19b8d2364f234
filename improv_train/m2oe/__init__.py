"""M2oEGPT: one decoder over text, image codes and boxes, which answers with a mask or a boxed caption."""
