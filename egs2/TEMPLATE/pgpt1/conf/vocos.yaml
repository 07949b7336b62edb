# A pretrained vocoder, so stage 6 trains nothing. train_vocoder.yaml trains the paper's HiFi-GAN.
type: vocos
weights: charactr/vocos-mel-24khz
sha256: 97ec976ad1fd67a33ab2682d29c0ac7df85234fae875aefcc5fb215681a91b2a
