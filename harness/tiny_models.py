"""Scaled-down versions of the real architectures, with random weights."""

import torch
import transformers


def build_tiny_sam2():
    torch.manual_seed(0)
    backbone = {
        "model_type": "sam2_hiera_det_model",
        "hidden_size": 8,
        "embed_dim_per_stage": [8, 16, 32, 64],
        "num_attention_heads_per_stage": [1, 1, 2, 2],
        "blocks_per_stage": [1, 1, 3, 1],
        "global_attention_blocks": [4],
    }
    config = transformers.Sam2VideoConfig(
        vision_config={"backbone_config": backbone, "backbone_channel_list": [64, 32, 16, 8]},
        mask_decoder_config={"mlp_dim": 32},
        memory_attention_num_layers=1,
        memory_attention_feed_forward_hidden_size=32,
        memory_fuser_num_layers=1,
        memory_fuser_intermediate_dim=32,
    )
    model = transformers.Sam2VideoModel(config).eval()
    # The released checkpoints tie these two embeddings.
    model.shared_image_embedding.load_state_dict(model.prompt_encoder.shared_embedding.state_dict())
    return model


def save_tiny_sam2(directory):
    build_tiny_sam2().save_pretrained(directory)
    return directory


def save_tiny_resnet(directory):
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 16, 32, 32], depths=[1, 1, 1, 1])
    transformers.ResNetModel(config).save_pretrained(directory)
    return directory


def save_tiny_detector(directory):
    """Save a YOLOS with random weights, whose only label, "van", is no default project class."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 16}
    config = transformers.YolosConfig(**sizes, image_size=(64, 128), num_detection_tokens=3, id2label={0: "van"})
    model = transformers.YolosForObjectDetection(config)
    model.class_labels_classifier.layers[-1].bias.data = torch.tensor([9.0, 0.0])
    model.save_pretrained(directory)
    transformers.YolosImageProcessor(size={"shortest_edge": 64, "longest_edge": 1024}).save_pretrained(directory)
    return directory
